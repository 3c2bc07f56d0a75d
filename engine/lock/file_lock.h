/* The locks between programs: flock as HDF5 takes it, a record lock, and a writer's claim. */
#pragma once

#include "lock/claim.h"
#include "lock/keeper.h"

struct file_lock {
    int fd;
    struct descriptor descriptor; /* the same, as the keeper knows it */
    const char *path;
    bool flocked, record_locked;
    /* Every writer that uses this library is sure to see these locks, from any node. Otherwise a
     * writer has a claim, and a reader has to watch for commits. */
    bool global;
    struct claim *claim;
    bool retried; /* the lock was not free at the first try */
};

/* Opens the file that is at `path` once the lock is held, for writing if `exclusive`. `path` must
 * outlive the lock. */
bool file_lock_take(struct file_lock *lock, const char *path, bool exclusive, struct wait *wait);
void file_lock_release(struct file_lock *lock);

/* For a writer. Fails with BSB_EBUSY if the file has lost its name, or the writer its claim. */
bool file_lock_verify(const struct file_lock *lock);

/* Lets readers in, but no writer. Some systems let go in between, so the caller must then see
 * whether the file has changed. */
bool file_lock_share(const struct file_lock *lock);

/* Whether another descriptor waits in file_lock_take for an exclusive lock. */
bool file_lock_is_wanted(const struct file_lock *lock);

enum file_system { FS_LOCAL, FS_GPFS, FS_LUSTRE, FS_OTHER };
enum file_system file_system_of(int fd);

/* For a rank that writes into rank 0's transaction. Should rank 0 die, the next writer waits until
 * the fence is down, or it would reuse space that this rank is still filling. */
void file_lock_fence(int fd, bool up);
