#include "lock/retire.h"

#include "base/error.h"
#include "base/util.h"
#include "disk/io.h"
#include "disk/superblock.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever comes for the lock within this time is told that the file is locked. BSB then tries
 * again, which it does after no other error. */
enum { GRACE_NS = 25 * NS_PER_MS };

bool retire_is_possible(const struct file_lock *lock)
{
    struct stat info;
    if (fstat(lock->fd, &info) != 0)
        return fail_errno(errno, "cannot stat");
    return info.st_nlink <= 1 ||
           fail(BSB_EINUSE, "it has other hard links, which would keep the old file and could get "
                            "the writes of a running job; remove them, or compact a copy");
}

/* NFS and FUSE give a file that is open a hidden name in place of the one that it loses. */
static bool has_hidden_name(int fd)
{
    char link[sizeof "/proc/self/fd/" + 10];
    char path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    const char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    return name && (strstr(name, "/.nfs") || strstr(name, "/.fuse_hidden"));
}

static bool is_nameless(const struct file_lock *lock)
{
    struct stat info;
    return fstat(lock->fd, &info) == 0 &&
           (info.st_nlink == 0 || (info.st_nlink == 1 && has_hidden_name(lock->fd)));
}

bool retire(const struct file_lock *lock, uint64_t superblock_offset)
{
    if (!is_nameless(lock))
        return true;
    struct timespec left = {.tv_nsec = GRACE_NS};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
    return superblock_retire(lock->fd, superblock_offset);
}
