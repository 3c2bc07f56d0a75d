/* MPI-IO on the network file, beside the pager.
 *
 * Each rank opens the file on MPI_COMM_SELF. No two ranks touch the same rows, and a chunk is a
 * dataset of its own, so a joint open would have nothing to aggregate. It would add a blocking step
 * in which one rank's failure strands the others. */
#pragma once

#include "base/error.h"
#include "lock/ranks.h"

/* Whether ranks may use MPI-IO on this file: all see one copy, with no locks but ours. */
bool mpi_io_suits(const struct ranks *ranks, int fd);

/* Writes bytes at addresses that rank 0 has allocated. */
struct direct_file {
    int fd; /* -1 unless it is open */
    MPI_File file;
};

/* False, with nothing to close, unless `path` is the file with this inode and MPI-IO suits it. */
bool direct_open(struct direct_file *direct, const struct ranks *ranks, const char *path,
                 uint64_t inode);
bool direct_write(struct direct_file *direct, uint64_t address, const void *bytes, uint64_t size);
bool direct_close(struct direct_file *direct, bool sync);
