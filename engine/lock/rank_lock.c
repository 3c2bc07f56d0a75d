/* A bakery: rank 0's window holds a ticket counter, and one slot for each rank.
 *
 * 1. A rank marks its slot as arriving, then draws a ticket, then posts the ticket and its mode.
 * 2. It goes in once no slot is arriving or holds a smaller ticket, unless both are readers.
 *    Whoever is not yet marked will draw a larger ticket, so one look at each slot is enough.
 * 3. Leaving and giving up are the same step: the slot is cleared. So a timeout harms nobody.
 * 4. Threads share their rank's slot. A reader joins the others only while no writer waits.
 *
 * Across nodes only fetch-and-op and accumulate are used: 64-bit compare-and-swap crashes Open MPI
 * 4.1. On one node the window is shared memory, and the processor's atomics do the same. MPI's
 * would not do there: MPICH 4.0 has them wait until rank 0 calls MPI. */
#include "lock/rank_lock.h"

#include "base/pool.h"
#include "base/util.h"

#include <stdatomic.h>
#include <string.h>

enum { SLOT_FREE = 0, SLOT_ARRIVING = 1, FIRST_TICKET = 1, UNUSED_TAG = 1 };

struct rank_lock {
    MPI_Comm comm;
    MPI_Win window;
    _Atomic int64_t *shared; /* the window's memory, where every rank can address it */
    int rank, size;
    int64_t *slots;  /* the latest look */
    int64_t posted;  /* in our slot: ticket * 2 + exclusive, or SLOT_FREE */
    unsigned inside; /* threads of this rank */
};

/* With MPI_Win_allocate, Open MPI 4.1 names its shared memory after the communicator's number, on
 * which two halves of a job collide. A shared window has no such fault, and needs no progress. */
static int allocate_window(const struct ranks *ranks, struct rank_lock *lock, int64_t **base)
{
    MPI_Aint bytes = ranks->rank == 0 ? (ranks->size + 1) * (MPI_Aint)sizeof **base : 0;
    if (ranks->one_node && MPI_Win_allocate_shared(bytes, sizeof **base, MPI_INFO_NULL, ranks->comm,
                                                   base, &lock->window) == MPI_SUCCESS)
        return MPI_Win_shared_query(lock->window, 0, &bytes, &(int){0}, &lock->shared);
    return MPI_Win_allocate(bytes, sizeof **base, MPI_INFO_NULL, ranks->comm, base, &lock->window);
}

bool rank_lock_open(struct ranks *ranks)
{
    struct rank_lock *lock = pool_new(ranks, struct rank_lock);
    int64_t *slots = pool_array(ranks, (size_t)ranks->size, sizeof *slots);
    if (!ranks_agree(ranks, lock && slots) || !lock)
        return false;
    *lock = (struct rank_lock){
        .comm = ranks->comm, .rank = ranks->rank, .size = ranks->size, .slots = slots};

    int64_t *base;
    mpi_enter();
    bool made = mpi_check(allocate_window(ranks, lock, &base));
    if (made) {
        MPI_Win_set_errhandler(lock->window, MPI_ERRORS_RETURN);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, lock->window);
    }
    if (made && ranks->rank == 0) {
        memset(base, 0, (size_t)ranks->size * sizeof *base);
        base[ranks->size] = FIRST_TICKET;
        MPI_Win_sync(lock->window);
    }
    mpi_leave();
    if (ranks_agree(ranks, made))
        ranks->lock = lock;
    return true;
}

void rank_lock_close(struct rank_lock *lock)
{
    if (!lock)
        return;
    MPI_Win_unlock_all(lock->window);
    MPI_Win_free(&lock->window);
}

static bool apply(struct rank_lock *lock, int index, MPI_Op operation, int64_t value, int64_t *old)
{
    if (lock->shared) {
        *old = operation == MPI_SUM ? atomic_fetch_add(&lock->shared[index], value)
                                    : atomic_exchange(&lock->shared[index], value);
        return true;
    }
    return mpi_check(
               MPI_Fetch_and_op(&value, old, MPI_INT64_T, 0, index, operation, lock->window)) &&
           mpi_check(MPI_Win_flush(0, lock->window));
}

static bool post(struct rank_lock *lock, int64_t value)
{
    lock->posted = value;
    return apply(lock, lock->rank, MPI_REPLACE, value, &(int64_t){0});
}

static bool queue_up(struct rank_lock *lock, bool exclusive)
{
    int64_t ticket;
    return post(lock, SLOT_ARRIVING) && apply(lock, lock->size, MPI_SUM, 1, &ticket) &&
           post(lock, ticket * 2 + exclusive);
}

static bool look(struct rank_lock *lock)
{
    if (lock->shared) {
        for (int rank = 0; rank < lock->size; rank++)
            lock->slots[rank] = lock->shared[rank];
        return true;
    }
    /* Rank 0 reads its own memory, which would not serve the others' requests. No message has this
     * tag, and a probe that finds none has to make progress. */
    if (lock->rank == 0)
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, lock->comm, &(int){0}, MPI_STATUS_IGNORE);
    return mpi_check(MPI_Get_accumulate(NULL, 0, MPI_INT64_T, lock->slots, lock->size, MPI_INT64_T,
                                        0, 0, lock->size, MPI_INT64_T, MPI_NO_OP, lock->window)) &&
           mpi_check(MPI_Win_flush(0, lock->window));
}

/* Finds a rank that this one must wait for, or -1. */
static bool find_obstacle(struct rank_lock *lock, int *obstacle)
{
    if (!look(lock))
        return false;
    for (*obstacle = lock->size - 1; *obstacle >= 0; --*obstacle) {
        int64_t slot = lock->slots[*obstacle];
        bool conflicts = (slot | lock->posted) & 1;
        if (*obstacle != lock->rank && slot != SLOT_FREE && conflicts &&
            (slot < lock->posted || lock->inside))
            break;
    }
    return true;
}

bool rank_lock_take(struct rank_lock *lock, bool exclusive, struct wait *wait)
{
    if (!lock)
        return true;
    for (;;) {
        int obstacle = -1;
        mpi_enter();
        bool ok = (lock->posted != SLOT_FREE || queue_up(lock, exclusive)) &&
                  find_obstacle(lock, &obstacle);
        lock->inside += ok && obstacle < 0;
        mpi_leave();
        if (ok && obstacle < 0)
            return true;
        if (!ok || !wait_go_on(wait, "another rank"))
            break;
        back_off(wait_elapsed_ns(wait));
    }
    mpi_enter();
    if (!lock->inside)
        post(lock, SLOT_FREE);
    mpi_leave();
    return false;
}

void rank_lock_release(struct rank_lock *lock)
{
    if (!lock)
        return;
    mpi_enter();
    if (--lock->inside == 0)
        post(lock, SLOT_FREE);
    mpi_leave();
}
