/* A reader/writer lock among ranks. It serves in order of arrival, and no rank has to call MPI for
 * another to get it. */
#pragma once

#include "lock/ranks.h"
#include "lock/wait.h"

struct rank_lock;

/* Collective. The lock is NULL on all ranks if there is only one, or if one cannot reach rank 0. */
bool rank_lock_open(struct ranks *ranks, struct rank_lock **result);
/* Collective while MPI is running, once no rank holds the lock. */
void rank_lock_close(struct ranks *ranks, struct rank_lock *lock);

/* The caller holds the engine's thread gate in the same mode. Both do nothing with NULL. */
bool rank_lock_take(struct rank_lock *lock, bool exclusive, struct wait *wait, uint64_t *ticket);
void rank_lock_release(struct rank_lock *lock, uint64_t ticket);
