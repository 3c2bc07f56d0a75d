/* Across nodes the lock is lock_server.c. MPI's remote memory would not do: many transports have
 * none, and others serve it only while rank 0 calls MPI, in a wait that no timeout can end.
 *
 * On one node it is a bakery in shared memory: a ticket counter, and one slot for each rank.
 *
 * 1. A rank marks its slot as arriving, then draws a ticket, then posts the ticket and its mode.
 * 2. It goes in once no slot is arriving or holds a smaller ticket, unless both are readers.
 *    Whoever is not yet marked will draw a larger ticket, so one look at each slot is enough.
 * 3. Leaving and giving up are the same step: the slot is cleared. So a timeout harms nobody.
 * 4. Threads share their rank's slot. A reader joins the others only while no writer waits. */
#include "lock/rank_lock.h"

#include "base/pool.h"
#include "lock/lock_client.h"

#include <stdatomic.h>

enum { SLOT_FREE = 0, SLOT_ARRIVING = 1, FIRST_TICKET = 1 };

struct rank_lock {
    struct lock_server *server; /* on rank 0 */
    struct lock_client *client;

    MPI_Win window;
    _Atomic int64_t *slots; /* ticket * 2 + exclusive, and then the counter; NULL with a client */
    int rank, size;
    pthread_mutex_t mutex;
    unsigned inside; /* threads of this rank */
};

static bool open_window(struct ranks *ranks, struct rank_lock *lock)
{
    MPI_Aint bytes = ranks->rank == 0 ? (ranks->size + 1) * (MPI_Aint)sizeof *lock->slots : 0;
    _Atomic int64_t *slots;
    mpi_enter();
    bool made = MPI_Win_allocate_shared(bytes, sizeof *slots, MPI_INFO_NULL, ranks->comm, &slots,
                                        &lock->window) == MPI_SUCCESS &&
                MPI_Win_shared_query(lock->window, 0, &bytes, &(int){0}, &slots) == MPI_SUCCESS;
    if (made)
        MPI_Win_lock_all(MPI_MODE_NOCHECK, lock->window);
    mpi_leave();
    for (int i = 0; made && ranks->rank == 0 && i <= ranks->size; i++)
        slots[i] = i < ranks->size ? SLOT_FREE : FIRST_TICKET;
    if (ranks_agree(ranks, made) && made)
        lock->slots = slots;
    return lock->slots != NULL;
}

static bool connect_all(struct ranks *ranks, struct rank_lock *lock)
{
    struct lock_invitation invitation = {0};
    if (ranks->rank == 0)
        lock->server = lock_server_start(ranks->size, ranks->one_node, &invitation);
    if (ranks_share(ranks, &invitation, sizeof invitation))
        lock->client = lock_client_connect(&invitation);
    bool connected = ranks_agree(ranks, lock->client);
    lock_server_stop_listening(lock->server);
    return connected;
}

bool rank_lock_open(struct ranks *ranks, struct rank_lock **result)
{
    *result = NULL;
    if (!ranks || ranks->size == 1)
        return true;
    struct rank_lock *lock = pool_new(ranks, struct rank_lock);
    if (!ranks_agree(ranks, lock) || !lock)
        return false;
    *lock = (struct rank_lock){
        .rank = ranks->rank, .size = ranks->size, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if ((ranks->one_node && open_window(ranks, lock)) || connect_all(ranks, lock))
        *result = lock;
    else
        rank_lock_close(ranks, lock);
    return true;
}

void rank_lock_close(struct ranks *ranks, struct rank_lock *lock)
{
    if (!lock)
        return;
    /* Rank 0 must serve the lock until all have come. And MPI_Win_free would spin. */
    if (mpi_is_running())
        ranks_agree(ranks, true);
    lock_client_close(lock->client);
    lock_server_stop(lock->server);
    if (lock->slots && mpi_is_running()) {
        mpi_enter();
        MPI_Win_unlock_all(lock->window);
        MPI_Win_free(&lock->window);
        mpi_leave();
    }
}

static bool try_to_enter(struct rank_lock *lock, bool exclusive)
{
    _Atomic int64_t *own = &lock->slots[lock->rank];
    if (*own == SLOT_FREE) {
        *own = SLOT_ARRIVING;
        *own = atomic_fetch_add(&lock->slots[lock->size], 1) * 2 + exclusive;
    }
    int64_t posted = *own;
    for (int rank = 0; rank < lock->size; rank++) {
        int64_t slot = lock->slots[rank];
        bool conflicts = (slot | posted) & 1;
        if (rank != lock->rank && slot != SLOT_FREE && conflicts && (slot < posted || lock->inside))
            return false;
    }
    lock->inside++;
    return true;
}

static void leave(struct rank_lock *lock, bool was_inside)
{
    pthread_mutex_lock(&lock->mutex);
    lock->inside -= was_inside;
    if (!lock->inside)
        lock->slots[lock->rank] = SLOT_FREE;
    pthread_mutex_unlock(&lock->mutex);
}

bool rank_lock_take(struct rank_lock *lock, bool exclusive, struct wait *wait, uint64_t *ticket)
{
    if (!lock)
        return true;
    if (lock->client)
        return lock_client_take(lock->client, exclusive, wait, ticket);
    for (;; back_off(wait_elapsed_ns(wait))) {
        pthread_mutex_lock(&lock->mutex);
        bool entered = try_to_enter(lock, exclusive);
        pthread_mutex_unlock(&lock->mutex);
        if (entered)
            return true;
        if (!wait_go_on(wait, "another rank"))
            break;
    }
    leave(lock, false);
    return false;
}

void rank_lock_release(struct rank_lock *lock, uint64_t ticket)
{
    if (lock && lock->client)
        lock_client_release(lock->client, ticket);
    else if (lock)
        leave(lock, true);
}
