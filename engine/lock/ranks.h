/* The ranks that share an engine: their private communicator, and how they agree. All waits yield
 * the processor. A function that takes NULL for `ranks` treats it as a group of one. */
#pragma once

#include "base/error.h"

#include <mpi.h>
#include <pthread.h>

struct ranks {
    MPI_Comm comm;
    int rank, size;
    bool one_node;
    int world_rank; /* -1 in a job of one rank */
};

/* Both are collective. */
struct ranks *ranks_open(MPI_Comm comm);
void ranks_close(struct ranks *ranks);

static inline bool is_main_rank(const struct ranks *ranks)
{
    return !ranks || ranks->rank == 0;
}

bool mpi_is_running(void);

/* Surround every MPI call, which makes MPI_THREAD_SERIALIZED enough. The HDF5 mutex may be
 * held at mpi_enter, but is never taken after it. */
void mpi_enter(void);
void mpi_leave(void);

/* Ends an mpi_enter in which a nonblocking call gave `code` and `request`, and waits for it. */
bool mpi_await(int code, MPI_Request *request);
bool mpi_check(int code);

/* Collective. True if every rank says so. Otherwise all get the error of the first that failed. */
bool ranks_agree(struct ranks *ranks, bool ok);

/* Collective. Rank 0's bytes replace the others'. */
bool ranks_share(struct ranks *ranks, void *bytes, size_t size);
/* Collective. A copy of rank 0's text, or NULL on every rank. */
char *ranks_share_text(struct ranks *ranks, void *owner, const char *text);

bool ranks_send(struct ranks *ranks, int to, const void *bytes, size_t size);
bool ranks_receive(struct ranks *ranks, int from, void *bytes, size_t size);
