/* The lock that all programs have in common: flock on the network file, as HDF5 takes it. */
#pragma once

#include "lock/wait.h"

struct file_lock {
    int fd;
    bool locked;  /* false where locking is switched off or not supported */
    bool retried; /* the lock was not free at the first try */
};

/* Opens the file that is at `path` once the lock is held, for writing if `exclusive`. */
bool file_lock_take(struct file_lock *lock, const char *path, bool exclusive, struct wait *wait);
void file_lock_release(struct file_lock *lock);

/* Turns an exclusive lock into a shared one. Some systems let go in between, so the caller must
 * then see whether the file has changed. */
bool file_lock_share(const struct file_lock *lock);

/* Whether another descriptor waits in file_lock_take for an exclusive lock. */
bool file_lock_is_wanted(const struct file_lock *lock);

/* Whether the lock is sure to keep out programs on other hosts too. */
bool file_lock_is_global(const struct file_lock *lock);
bool is_on_local_disk(int fd);

/* For a rank that writes into rank 0's transaction. Should rank 0 die, the next writer waits until
 * the fence is down, or it would reuse space that this rank is still filling. */
void file_lock_fence(int fd, bool up);
