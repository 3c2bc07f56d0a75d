/* The locks between programs: flock as HDF5 takes it, a record lock, and a writer's claim. */
#pragma once

#include "disk/file_system.h"
#include "lock/claim.h"

struct file_lock {
    const char *path; /* NULL while nothing is open */
    int fd;           /* for reading and writing */
    int locked_fd;    /* the same, unless a writer had to open the file again */
    enum file_system system;
    bool flocked, record_locked;
    /* The file is on a disk of this machine, and has both locks. So it is safe from every program
     * here, and from NFS clients that lock. */
    bool global;
    struct claim *claim; /* NULL in a reader, and where the disk is too full for one */
    bool retried;        /* the lock was not free at the first try */
};

/* Opens the file that is at `path` once the lock is held, for writing if `exclusive`. `path` must
 * outlive the lock. */
bool file_lock_take(struct file_lock *lock, const char *path, bool exclusive, struct wait *wait);
/* Opens it for reading, under a lock that another process holds. */
bool file_lock_borrow(struct file_lock *lock, const char *path);
void file_lock_release(struct file_lock *lock);
/* In a forked child: closes the descriptors, and leaves the locks and the claim to the parent. */
void file_lock_disown(struct file_lock *lock);

/* For a writer. Fails with BSB_EBUSY if the file has lost its name, or the writer its claim. */
bool file_lock_verify(const struct file_lock *lock);

/* Lets readers in, but no writer. Some systems let go in between, so the caller must then see
 * whether the file has changed. */
bool file_lock_share(const struct file_lock *lock);

/* Whether another descriptor waits in file_lock_take for an exclusive lock. */
bool file_lock_is_wanted(const struct file_lock *lock);

/* For a rank that writes into rank 0's transaction. Should rank 0 die, the next writer waits until
 * the fence is down, or it would reuse space that this rank is still filling. */
void file_lock_fence(int fd, bool up);
