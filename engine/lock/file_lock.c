#include "lock/file_lock.h"

#include "base/error.h"
#include "base/util.h"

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
#define ZFS_MAGIC 0x2fc12fc1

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

bool is_on_local_disk(int fd)
{
    static const unsigned local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,
                                     ZFS_MAGIC};
    struct statfs info;
    if (fstatfs(fd, &info) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((unsigned)info.f_type == local[i])
            return true;
    return false;
}

bool file_lock_is_global(const struct file_lock *lock)
{
    return lock->locked && is_on_local_disk(lock->fd);
}

/* Only on a local disk: on NFS and SMB an fcntl lock would block other writers' flock. */
static void announce(int fd, short type)
{
    if (is_on_local_disk(fd))
        fcntl(fd, F_OFD_SETLK,
              &(struct flock){.l_type = type, .l_start = ANNOUNCEMENT, .l_len = 1});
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
    fcntl(fd, F_OFD_SETLK,
          &(struct flock){.l_type = up ? F_RDLCK : F_UNLCK, .l_start = FENCE, .l_len = 1});
}

static bool lock_descriptor(struct file_lock *lock, bool exclusive, struct wait *wait)
{
    enum policy policy = locking_policy();
    bool ok = true;
    bool announced = false;
    while (ok && policy != LOCK_NEVER) {
        lock->locked = flock(lock->fd, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
        if (lock->locked || (errno == ENOSYS && policy == LOCK_IF_SUPPORTED))
            break;
        if (errno != EWOULDBLOCK && errno != EINTR) {
            ok = fail_errno(errno, "cannot lock (HDF5_USE_FILE_LOCKING=FALSE does without)");
            break;
        }
        if (exclusive && !announced)
            announce(lock->fd, F_RDLCK);
        announced = exclusive;
        lock->retried = true;
        ok = wait_pause(wait, "another program");
    }
    if (announced)
        announce(lock->fd, F_UNLCK);
    while (ok && exclusive && is_marked(lock->fd, FENCE))
        ok = wait_pause(wait, "a rank that outlived its rank 0");
    return ok;
}

bool file_lock_take(struct file_lock *lock, const char *path, bool exclusive, struct wait *wait)
{
    *lock = (struct file_lock){0};
    for (;;) {
        /* O_NONBLOCK keeps a named pipe from hanging us. It does nothing to a regular file. */
        lock->fd = open(path, (exclusive ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
        if (lock->fd < 0)
            return fail_errno(errno, exclusive ? "cannot open for writing" : "cannot open");
        struct stat held;
        struct stat named;
        bool ok = (fstat(lock->fd, &held) == 0 || fail_errno(errno, "cannot stat")) &&
                  (S_ISREG(held.st_mode) || fail(BSB_ENOTHDF5, "not a regular file")) &&
                  lock_descriptor(lock, exclusive, wait);
        /* The file may have been replaced while we waited. */
        if (ok && stat(path, &named) == 0 && named.st_dev == held.st_dev &&
            named.st_ino == held.st_ino)
            return true;
        file_lock_release(lock);
        if (!ok || !wait_go_on(wait, "a program that keeps replacing it"))
            return false;
    }
}

bool file_lock_share(const struct file_lock *lock)
{
    return !lock->locked || flock(lock->fd, LOCK_SH | LOCK_NB) == 0 ||
           fail(BSB_EBUSY, "busy: locked by another program");
}

void file_lock_release(struct file_lock *lock)
{
    /* Closing alone would leave the lock with a child that was forked meanwhile. */
    if (lock->locked)
        flock(lock->fd, LOCK_UN);
    if (lock->fd >= 0)
        close(lock->fd);
    lock->fd = -1;
    lock->locked = false;
}
