/* What takes the place of the files that call MPI, in a build without it. ranks_open refuses, so
 * `ranks` is NULL everywhere else: a group of one, with no rank lock and no MPI-IO. */
#include "base/pool.h"
#include "lock/rank_lock.h"
#include "parallel/mpi_io.h"

static bool refuse(void)
{
    return fail(BSB_EINVAL,
                "this build has no MPI; under mpirun, use the parallel build: 'make' or "
                "'pip install ./contrib/python' in the source, with the job's MPI and HDF5");
}

struct ranks *ranks_open(MPI_Comm comm)
{
    refuse();
    return NULL;
}

void ranks_close(struct ranks *ranks)
{
}

bool mpi_is_running(void)
{
    return false;
}

bool ranks_agree(struct ranks *ranks, bool ok)
{
    return ok;
}

bool ranks_share(struct ranks *ranks, void *bytes, size_t size)
{
    return true;
}

char *ranks_share_text(struct ranks *ranks, void *owner, const char *text)
{
    return pool_text(owner, text);
}

bool ranks_send(struct ranks *ranks, int to, const void *bytes, size_t size)
{
    return refuse();
}

bool ranks_receive(struct ranks *ranks, int from, void *bytes, size_t size)
{
    return refuse();
}

bool rank_lock_open(struct ranks *ranks, struct rank_lock **result)
{
    *result = NULL;
    return true;
}

void rank_lock_close(struct ranks *ranks, struct rank_lock *lock)
{
}

bool rank_lock_take(struct rank_lock *lock, bool exclusive, struct wait *wait, uint64_t *ticket)
{
    return true;
}

void rank_lock_release(struct rank_lock *lock, uint64_t ticket)
{
}

bool mpi_io_suits(const struct ranks *ranks, int fd)
{
    return false;
}

bool direct_open(struct direct_file *direct, const struct ranks *ranks, const char *path,
                 uint64_t inode)
{
    direct->fd = -1;
    return false;
}

bool direct_write(struct direct_file *direct, uint64_t address, const void *bytes, uint64_t size)
{
    return refuse();
}

bool direct_close(struct direct_file *direct, bool sync)
{
    return true;
}
