/* 1. The order is flock, the record lock, the claim. Each is waited for with the earlier ones held.
 * 2. The record lock reaches where flock does not: the other nodes of GPFS, and the NFS clients of
 *    a local disk, whose flock arrives as a record lock on the whole file. It is taken nowhere
 *    else, since a file system that makes one kind out of the other could block us by our own lock.
 * 3. Mount options decide how far a lock reaches, and it succeeds all the same. So only a local
 *    disk is trusted, and anywhere else a writer takes the claim as well. */
#include "lock/file_lock.h"

#include "base/error.h"
#include "base/util.h"
#include "disk/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A waiting writer holds a shared fcntl lock on this byte, far past the end of any file. */
#define ANNOUNCEMENT ((off_t)1 << 62)
/* And whoever writes into another process's transaction holds one on this. */
#define FENCE (ANNOUNCEMENT + 2)
/* The record lock is on this byte, where MPI-IO's own locks do not meet it. */
#define RECORD (ANNOUNCEMENT + 4)

enum { ZFS_MAGIC = 0x2fc12fc1, LUSTRE_MAGIC = 0x0bd00bd0, GPFS_MAGIC = 0x47504653 };

enum policy { LOCK_NEVER, LOCK_IF_SUPPORTED, LOCK_ALWAYS };

static enum policy locking_policy(void)
{
    const char *value = getenv("HDF5_USE_FILE_LOCKING");
    if (value && (strcmp(value, "FALSE") == 0 || strcmp(value, "0") == 0))
        return LOCK_NEVER;
    if (value && (strcmp(value, "TRUE") == 0 || strcmp(value, "1") == 0))
        return LOCK_ALWAYS;
    return LOCK_IF_SUPPORTED;
}

enum file_system file_system_of(int fd)
{
    static const unsigned local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,
                                     ZFS_MAGIC};
    struct statfs info;
    if (fstatfs(fd, &info) != 0)
        return FS_OTHER;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((unsigned)info.f_type == local[i])
            return FS_LOCAL;
    return info.f_type == GPFS_MAGIC ? FS_GPFS : info.f_type == LUSTRE_MAGIC ? FS_LUSTRE : FS_OTHER;
}

static bool mark(int fd, off_t byte, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) ==
           0;
}

static bool is_marked(int fd, off_t byte)
{
    struct flock probe = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK && probe.l_start == byte;
}

bool file_lock_is_wanted(const struct file_lock *lock)
{
    return is_marked(lock->fd, ANNOUNCEMENT);
}

void file_lock_fence(int fd, bool up)
{
    mark(fd, FENCE, up ? F_RDLCK : F_UNLCK);
}

struct request {
    bool exclusive;
    enum policy policy;
    bool wants_flock, wants_record;
};

/* One try. It drops from the request what it has got, and what this file system does not have. */
static bool try_locks(struct file_lock *lock, struct request *request)
{
    if (request->wants_flock) {
        lock->flocked = flock(lock->fd, (request->exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
        if (!lock->flocked && (errno != ENOSYS || request->policy == LOCK_ALWAYS))
            return errno == EWOULDBLOCK || errno == EINTR ||
                   fail_errno(errno, "cannot lock (HDF5_USE_FILE_LOCKING=FALSE does without)");
        request->wants_flock = false;
    }
    if (request->wants_record) {
        lock->record_locked = mark(lock->fd, RECORD, request->exclusive ? F_WRLCK : F_RDLCK);
        request->wants_record =
            !lock->record_locked && (errno == EAGAIN || errno == EACCES || errno == EINTR);
    }
    return true;
}

static bool lock_descriptor(struct file_lock *lock, bool exclusive, struct wait *wait)
{
    enum policy policy = locking_policy();
    enum file_system system = file_system_of(lock->fd);
    /* A writer on a local disk makes no claim, so it has to be seen by one that does without flock.
     */
    bool records = policy == LOCK_NEVER ? system == FS_LOCAL && exclusive
                                        : system == FS_LOCAL || system == FS_GPFS;
    struct request request = {exclusive, policy, policy != LOCK_NEVER, records};
    bool announced = false;
    bool ok = try_locks(lock, &request);
    while (ok && (request.wants_flock || request.wants_record)) {
        announced = announced || (exclusive && records && mark(lock->fd, ANNOUNCEMENT, F_RDLCK));
        lock->retried = true;
        ok = wait_pause(wait, "another program") && try_locks(lock, &request);
    }
    if (announced)
        mark(lock->fd, ANNOUNCEMENT, F_UNLCK);
    while (ok && exclusive && is_marked(lock->fd, FENCE))
        ok = wait_pause(wait, "a rank that outlived its rank 0");
    lock->global = system == FS_LOCAL && lock->flocked && lock->record_locked;
    return ok;
}

static bool claim_if_needed(struct file_lock *lock, struct wait *wait)
{
    if (lock->global && !claim_exists(lock->path))
        return true;
    unsigned pauses = wait->pauses;
    lock->claim = claim_take(lock->path, lock->fd, wait);
    lock->retried |= wait->pauses != pauses;
    return lock->claim != NULL;
}

bool file_lock_take(struct file_lock *lock, const char *path, bool exclusive, struct wait *wait)
{
    *lock = (struct file_lock){.path = path};
    for (;;) {
        lock->descriptor = keeper_open(path, exclusive);
        lock->fd = lock->descriptor.fd;
        if (lock->fd < 0)
            return fail_errno(errno, exclusive ? "cannot open for writing" : "cannot open");
        struct stat info;
        bool ok = (fstat(lock->fd, &info) == 0 || fail_errno(errno, "cannot stat")) &&
                  (S_ISREG(info.st_mode) || fail(BSB_ENOTHDF5, "not a regular file")) &&
                  lock_descriptor(lock, exclusive, wait) &&
                  (!exclusive || claim_if_needed(lock, wait));
        /* The file may have been replaced while we waited. */
        if (ok && io_has_name(lock->fd, lock->path))
            return true;
        bool replaced = ok || (fstat(lock->fd, &info) != 0 && errno == ESTALE);
        file_lock_release(lock);
        if (!replaced || !wait_pause(wait, "a program that keeps replacing it"))
            return false;
    }
}

bool file_lock_verify(const struct file_lock *lock)
{
    return claim_renew(lock->claim) &&
           (io_has_name(lock->fd, lock->path) ||
            fail(BSB_EBUSY, "busy: another program removed, moved or replaced the file meanwhile"));
}

bool file_lock_share(const struct file_lock *lock)
{
    return ((!lock->record_locked || mark(lock->fd, RECORD, F_RDLCK)) &&
            (!lock->flocked || flock(lock->fd, LOCK_SH | LOCK_NB) == 0)) ||
           fail(BSB_EBUSY, "busy: locked by another program");
}

void file_lock_release(struct file_lock *lock)
{
    claim_release(lock->claim);
    /* Closing alone would leave the locks with a child that was forked meanwhile. */
    bool unlocked = !lock->record_locked || mark(lock->fd, RECORD, F_UNLCK);
    unlocked = (!lock->flocked || flock(lock->fd, LOCK_UN) == 0) && unlocked;
    if (unlocked && lock->path && lock->fd >= 0)
        keeper_give_back(lock->descriptor, lock->path);
    else
        io_cleanup(&lock->fd);
    *lock = (struct file_lock){.fd = -1, .path = lock->path, .retried = lock->retried};
}
