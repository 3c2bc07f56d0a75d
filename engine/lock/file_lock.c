/* 1. The order is flock, the record lock, the claim. Each is waited for with the earlier ones held.
 * 2. The record lock reaches where flock does not: the other nodes of GPFS, and the NFS clients of
 *    a local disk, whose flock arrives as a record lock on the whole file. It is taken nowhere
 *    else, since a file system that makes one kind out of the other could block us by our own lock.
 * 3. Mount options decide how far a lock reaches, and it succeeds all the same. Even a local disk
 *    may be shared by a server that takes no locks. So every writer takes the claim as well.
 * 4. A writer trusts a cache only if the file was opened under its claim, or the file system is
 *    coherent. */
#include "lock/file_lock.h"

#include "base/error.h"
#include "base/util.h"
#include "disk/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A waiting writer holds a shared fcntl lock on this byte, far past the end of any file. */
#define ANNOUNCEMENT ((off_t)1 << 62)
/* And whoever writes into another process's transaction holds one on this. */
#define FENCE (ANNOUNCEMENT + 2)
/* The record lock is on this byte, where MPI-IO's own locks do not meet it. */
#define RECORD (ANNOUNCEMENT + 4)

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
    return is_marked(lock->locked_fd, ANNOUNCEMENT);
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
    bool is_local = lock->system == FS_LOCAL;
    bool records = policy != LOCK_NEVER && (is_local || lock->system == FS_GPFS);
    /* Also without flock, it waits for the readers on this machine. */
    records |= is_local && exclusive;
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
    lock->global = is_local && lock->flocked && lock->record_locked;
    return ok;
}

/* A kernel lease, as a file server holds for its clients, is given up once somebody has asked. */
static int open_network(const char *path, bool writes, struct wait *wait)
{
    for (;;) {
        /* O_NONBLOCK also keeps a named pipe from hanging us. */
        int fd = open(path, (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
        if (fd >= 0)
            return fd;
        if (errno != EWOULDBLOCK) {
            error_set_errno(errno, writes ? "cannot open for writing" : "cannot open");
            return -1;
        }
        if (!wait_pause(wait, "a file server's client"))
            return -1;
    }
}

static bool check_regular(int fd)
{
    struct statx info;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &info) != 0)
        return fail_errno(errno, "cannot stat");
    return S_ISREG(info.stx_mode) || fail(BSB_ENOTHDF5, "not a regular file");
}

/* A full disk must not prevent the rollback or the removal that makes room. */
static bool take_claim(struct file_lock *lock, struct wait *wait)
{
    unsigned pauses = wait->pauses;
    lock->claim = claim_take(lock->path, lock->fd, lock->global, wait);
    lock->retried |= wait->pauses != pauses;
    return lock->claim || (lock->global && error_current()->status == BSB_ENOSPC);
}

static bool open_again(struct file_lock *lock, struct wait *wait)
{
    int fd = open_network(lock->path, true, wait);
    if (fd < 0)
        return false;
    /* SMB's locks keep out every other descriptor. They also reach the server, and the cache. */
    if (pread(fd, &(char){0}, 1, 0) < 0 && errno == EACCES)
        close(fd);
    else
        lock->fd = fd;
    return true;
}

enum outcome { TAKEN, FAILED, REPLACED };

static enum outcome lock_open_file(struct file_lock *lock, bool exclusive, struct wait *wait)
{
    if (!check_regular(lock->fd) || !lock_descriptor(lock, exclusive, wait)) {
        struct stat info;
        return fstat(lock->fd, &info) != 0 && errno == ESTALE ? REPLACED : FAILED;
    }
    /* The lock of a file that has gone says nothing about the claim of its successor. */
    if (!io_has_name(lock->fd, lock->path))
        return REPLACED;
    if (!exclusive)
        return TAKEN;
    if (!take_claim(lock, wait))
        return FAILED;
    if (!file_system_is_coherent(lock->system) && !open_again(lock, wait))
        return FAILED;
    return io_has_name(lock->locked_fd, lock->path) ? TAKEN : REPLACED;
}

static bool adopt(struct file_lock *lock, const char *path, int fd)
{
    if (fd < 0)
        return false;
    lock->fd = lock->locked_fd = fd;
    lock->path = path;
    lock->system = file_system_of(fd);
    return true;
}

bool file_lock_take(struct file_lock *lock, const char *path, bool exclusive, struct wait *wait)
{
    *lock = (struct file_lock){.fd = -1};
    while (adopt(lock, path, open_network(path, exclusive, wait))) {
        enum outcome outcome = lock_open_file(lock, exclusive, wait);
        if (outcome == TAKEN)
            return true;
        file_lock_release(lock);
        if (outcome == FAILED || !wait_pause(wait, "a program that keeps replacing it"))
            break;
    }
    return false;
}

bool file_lock_borrow(struct file_lock *lock, const char *path)
{
    *lock = (struct file_lock){.fd = -1};
    return adopt(lock, path, io_open_to_read(path)) || fail_errno(errno, "cannot open");
}

bool file_lock_verify(const struct file_lock *lock)
{
    return claim_renew(lock->claim) &&
           (io_has_name(lock->fd, lock->path) ||
            fail(BSB_EBUSY, "busy: another program removed, moved or replaced the file meanwhile"));
}

bool file_lock_share(const struct file_lock *lock)
{
    return ((!lock->record_locked || mark(lock->locked_fd, RECORD, F_RDLCK)) &&
            (!lock->flocked || flock(lock->locked_fd, LOCK_SH | LOCK_NB) == 0)) ||
           fail(BSB_EBUSY, "busy: locked by another program");
}

void file_lock_disown(struct file_lock *lock)
{
    /* Forgotten first, or a child that is forked meanwhile could close a number that is reused. */
    struct file_lock open = *lock;
    *lock = (struct file_lock){.fd = -1, .retried = open.retried};
    if (!open.path)
        return;
    if (open.fd != open.locked_fd)
        close(open.fd);
    close(open.locked_fd);
}

void file_lock_release(struct file_lock *lock)
{
    claim_release(lock->claim);
    /* Closing alone would leave the locks with a program that is just being started. */
    if (lock->record_locked)
        mark(lock->locked_fd, RECORD, F_UNLCK);
    if (lock->flocked)
        flock(lock->locked_fd, LOCK_UN);
    file_lock_disown(lock);
}
