/* In a build without MPI, the types that the engine's headers name. No communicator exists. */
#pragma once

#include <stddef.h>

typedef void *MPI_Comm, *MPI_File, *MPI_Request;

#define MPI_COMM_NULL NULL
#define MPI_Comm_f2c(number) MPI_COMM_NULL
