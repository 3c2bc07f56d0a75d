/* A reader/writer lock among ranks, on MPI's remote memory access. It serves in order of arrival.
 */
#pragma once

#include "lock/ranks.h"
#include "lock/wait.h"

/* Collective. Sets `ranks->lock`, or leaves it NULL on all ranks if MPI offers no window. */
bool rank_lock_open(struct ranks *ranks);
/* Collective, inside mpi_enter. */
void rank_lock_close(struct rank_lock *lock);

/* The caller holds the engine's thread gate in the same mode. Both do nothing with NULL. */
bool rank_lock_take(struct rank_lock *lock, bool exclusive, struct wait *wait);
void rank_lock_release(struct rank_lock *lock);
