#include "lock/ranks.h"

#include "base/pool.h"
#include "base/util.h"
#include "lock/wait.h"

#include <string.h>

/* MPI counts in ints. */
enum { PIECE_BYTES = 1 << 30 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void mpi_enter(void)
{
    pthread_mutex_lock(&mutex);
}

void mpi_leave(void)
{
    pthread_mutex_unlock(&mutex);
}

bool mpi_check(int code)
{
    if (code == MPI_SUCCESS)
        return true;
    char cause[MPI_MAX_ERROR_STRING] = "";
    int class = 0;
    MPI_Error_string(code, cause, &(int){0});
    MPI_Error_class(code, &class);
    return fail(class == MPI_ERR_NO_SPACE || class == MPI_ERR_QUOTA ? BSB_ENOSPC : BSB_EIO,
                "MPI failed: %s", cause);
}

bool mpi_await(int code, MPI_Request *request)
{
    int done = false;
    for (int64_t started = clock_ns(CLOCK_MONOTONIC); code == MPI_SUCCESS;) {
        code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            break;
        mpi_leave();
        back_off(clock_ns(CLOCK_MONOTONIC) - started);
        mpi_enter();
    }
    mpi_leave();
    return mpi_check(code);
}

static bool broadcast(struct ranks *ranks, int root, void *bytes, size_t size)
{
    bool ok = true;
    for (size_t done = 0; ok && ranks && done < size; done += PIECE_BYTES) {
        MPI_Request request;
        mpi_enter();
        ok = mpi_await(MPI_Ibcast((char *)bytes + done, (int)min_u64(size - done, PIECE_BYTES),
                                  MPI_BYTE, root, ranks->comm, &request),
                       &request);
    }
    return ok;
}

bool ranks_share(struct ranks *ranks, void *bytes, size_t size)
{
    return broadcast(ranks, 0, bytes, size);
}

bool ranks_agree(struct ranks *ranks, bool ok)
{
    if (!ranks)
        return ok;
    int first = ok ? ranks->size : ranks->rank;
    MPI_Request request;
    mpi_enter();
    if (!mpi_await(MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, ranks->comm, &request),
                   &request))
        return false;
    if (first == ranks->size)
        return ok;
    broadcast(ranks, first, error_current(), sizeof(struct error));
    return false;
}

char *ranks_share_text(struct ranks *ranks, void *owner, const char *text)
{
    uint64_t size = is_main_rank(ranks) ? strlen(text) + 1 : 0;
    if (!ranks_share(ranks, &size, sizeof size))
        return NULL;
    char *copy = is_main_rank(ranks) ? pool_text(owner, text) : pool_raw(owner, size, 1);
    if (ranks_agree(ranks, copy) && ranks_share(ranks, copy, size))
        return copy;
    pool_free(copy);
    return NULL;
}

static bool transfer(struct ranks *ranks, int peer, bool send, void *bytes, size_t size)
{
    bool ok = true;
    for (size_t done = 0; ok && done < size; done += PIECE_BYTES) {
        MPI_Request request;
        char *piece = (char *)bytes + done;
        int count = (int)min_u64(size - done, PIECE_BYTES);
        mpi_enter();
        ok = mpi_await(send ? MPI_Isend(piece, count, MPI_BYTE, peer, 0, ranks->comm, &request)
                            : MPI_Irecv(piece, count, MPI_BYTE, peer, 0, ranks->comm, &request),
                       &request);
    }
    return ok;
}

bool ranks_send(struct ranks *ranks, int to, const void *bytes, size_t size)
{
    return transfer(ranks, to, true, (void *)bytes, size);
}

bool ranks_receive(struct ranks *ranks, int from, void *bytes, size_t size)
{
    return transfer(ranks, from, false, bytes, size);
}

bool mpi_is_running(void)
{
    int started = false;
    int ended = false;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static bool check_communicator(MPI_Comm comm)
{
    if (!mpi_is_running())
        return fail(BSB_EINVAL, "MPI is not running");
    int joins_groups = false;
    mpi_enter();
    bool ok = (comm != MPI_COMM_NULL || fail(BSB_EINVAL, "the communicator is null")) &&
              mpi_check(MPI_Comm_test_inter(comm, &joins_groups));
    mpi_leave();
    return ok && (!joins_groups || fail(BSB_EINVAL, "an intercommunicator has no one rank 0"));
}

static bool is_one_node(const struct ranks *ranks)
{
    MPI_Comm node;
    int neighbours = 0;
    if (MPI_Comm_split_type(ranks->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node) ==
        MPI_SUCCESS) {
        MPI_Comm_size(node, &neighbours);
        MPI_Comm_free(&node);
    }
    return neighbours == ranks->size;
}

struct ranks *ranks_open(MPI_Comm comm)
{
    struct ranks local = {0};
    MPI_Request request;
    if (!check_communicator(comm))
        return NULL;
    mpi_enter();
    if (!mpi_await(MPI_Comm_idup(comm, &local.comm, &request), &request))
        return NULL;
    int world_size;
    mpi_enter();
    MPI_Comm_set_errhandler(local.comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(local.comm, &local.rank);
    MPI_Comm_size(local.comm, &local.size);
    MPI_Comm_rank(MPI_COMM_WORLD, &local.world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    local.one_node = is_one_node(&local);
    mpi_leave();
    if (world_size == 1)
        local.world_rank = -1;

    struct ranks *ranks = pool_copy(NULL, &local, 1, sizeof local);
    if (ranks_agree(&local, ranks) && ranks)
        return ranks;
    mpi_enter();
    MPI_Comm_free(&local.comm);
    mpi_leave();
    pool_free(ranks);
    return NULL;
}

void ranks_close(struct ranks *ranks)
{
    if (!ranks)
        return;
    if (mpi_is_running()) {
        mpi_enter();
        MPI_Comm_free(&ranks->comm);
        mpi_leave();
    }
    pool_free(ranks);
}
