/* Makes a process see one local folder as a node of a cluster would.
 *
 *   NODE_FOLDER  the folder
 *   NODE_NAME    the host name, if it is not to be the real one
 *   NODE_FS      a row of `systems`
 *   NODE_PAUSE   as in "sync 2": before that call, make NODE_GATE, and wait until it is gone
 *   NODE_QUOTA   n: from the n-th on, closing a descriptor that was written to fails
 *   NODE_FULL    if set, there is no room for a directory
 *   NODE_NAMES   if set, stat finds the file that was last opened for writing, as a cache would
 *
 * A lock that stays on its node is a record lock on bytes that only this node uses. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NEXT(name) ((typeof(&(name)))dlsym(RTLD_NEXT, #name))

enum reach { NOWHERE, ONE_NODE, ALL_NODES };
enum { MAX_DESCRIPTORS = 4096, NODE_BYTES = 64, FLOCK_BYTE = 32 };

static const struct system {
    const char *name;
    long magic;
    enum reach flock, records;
} systems[] = {
    {"nfs", 0x6969, ALL_NODES, ALL_NODES},          {"gpfs", 0x47504653, ONE_NODE, ALL_NODES},
    {"localflock", 0x0bd00bd0, ONE_NODE, ONE_NODE}, {"beegfs", 0x19830326, ONE_NODE, ONE_NODE},
    {"noflock", 0x0bd00bd0, NOWHERE, NOWHERE},
};

static bool is_inside(const char *path)
{
    const char *folder = getenv("NODE_FOLDER");
    return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static bool is_open_inside(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && is_inside(path);
}

static const struct system *system_of(int fd)
{
    const char *name = getenv("NODE_FS");
    for (size_t i = 0; name && i < sizeof systems / sizeof *systems; i++)
        if (strcmp(name, systems[i].name) == 0 && is_open_inside(fd))
            return &systems[i];
    return NULL;
}

int gethostname(char *name, size_t size)
{
    const char *chosen = getenv("NODE_NAME");
    return chosen ? snprintf(name, size, "%s", chosen) < 0 : NEXT(gethostname)(name, size);
}

int fstatfs64(int fd, struct statfs64 *info)
{
    const struct system *system = system_of(fd);
    int result = NEXT(fstatfs64)(fd, info);
    if (system)
        info->f_type = system->magic;
    return result;
}

/* ---- Locks ---- */

static off_t own_bytes(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    unsigned number = 0;
    gethostname(name, sizeof name);
    for (const char *c = name; *c; c++)
        number = number * 31 + (unsigned char)*c;
    return ((off_t)number + 1) * NODE_BYTES;
}

static int unsupported(void)
{
    errno = ENOSYS;
    return -1;
}

int flock(int fd, int operation)
{
    const struct system *system = system_of(fd);
    if (!system)
        return NEXT(flock)(fd, operation);
    struct flock range = {.l_type = F_UNLCK};
    if (operation & (LOCK_EX | LOCK_SH))
        range.l_type = operation & LOCK_EX ? F_WRLCK : F_RDLCK;
    if (system->flock == ONE_NODE) {
        range.l_start = ((off_t)1 << 62) + own_bytes() + FLOCK_BYTE;
        range.l_len = 1;
    }
    return system->flock == NOWHERE
               ? unsupported()
               : NEXT(fcntl64)(fd, operation & LOCK_NB ? F_OFD_SETLK : F_OFD_SETLKW, &range);
}

int fcntl64(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    struct flock *range = va_arg(arguments, void *);
    va_end(arguments);
    bool locks = command == F_OFD_SETLK || command == F_OFD_SETLKW || command == F_OFD_GETLK;
    const struct system *system = locks ? system_of(fd) : NULL;
    if (!system || system->records == ALL_NODES)
        return NEXT(fcntl64)(fd, command, range);
    if (system->records == NOWHERE)
        return unsupported();
    off_t shift = own_bytes();
    range->l_start += shift;
    int result = NEXT(fcntl64)(fd, command, range);
    range->l_start -= shift;
    return result;
}

/* ---- Pauses and faults ---- */

static void pause_before(const char *call, bool inside)
{
    static atomic_long seen;
    const char *pause = getenv("NODE_PAUSE");
    const char *gate = getenv("NODE_GATE");
    size_t length = strlen(call);
    if (!inside || !pause || !gate || strncmp(pause, call, length) != 0 ||
        ++seen != strtol(pause + length, NULL, 10))
        return;
    NEXT(close)(creat(gate, 0666));
    while (access(gate, F_OK) == 0)
        usleep(1000);
}

static atomic_bool written[MAX_DESCRIPTORS];

ssize_t pwrite64(int fd, const void *bytes, size_t size, off_t offset)
{
    bool inside = is_open_inside(fd);
    pause_before("write", inside);
    if (inside && fd < MAX_DESCRIPTORS)
        written[fd] = true;
    return NEXT(pwrite64)(fd, bytes, size, offset);
}

/* A short write, which the caller must go on from. */
ssize_t pwritev64(int fd, const struct iovec *parts, int count, off_t offset)
{
    return pwrite64(fd, parts->iov_base, (parts->iov_len + 1) / 2, offset);
}

ssize_t pread64(int fd, void *bytes, size_t size, off_t offset)
{
    pause_before("read", getenv("NODE_PAUSE") && is_open_inside(fd));
    return NEXT(pread64)(fd, bytes, size, offset);
}

/* No test here loses a machine, so none has to wait for the disk. */
int fdatasync(int fd)
{
    pause_before("sync", is_open_inside(fd));
    return 0;
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    pause_before("rename", is_open_inside(from_folder));
    return NEXT(renameat)(from_folder, from, to_folder, to);
}

int mkdir(const char *path, mode_t mode)
{
    if (!getenv("NODE_FULL") || !is_inside(path))
        return NEXT(mkdir)(path, mode);
    errno = ENOSPC;
    return -1;
}

/* BeeGFS renames no directory over another, not even an empty one. */
int rename(const char *from, const char *to)
{
    const char *system = getenv("NODE_FS");
    struct stat info;
    bool refuses =
        system && strcmp(system, "beegfs") == 0 && lstat(from, &info) == 0 && S_ISDIR(info.st_mode);
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, refuses ? RENAME_NOREPLACE : 0);
}

int close(int fd)
{
    static atomic_long closes;
    const char *quota = getenv("NODE_QUOTA");
    bool dirty = fd >= 0 && fd < MAX_DESCRIPTORS && atomic_exchange(&written[fd], false);
    int result = NEXT(close)(fd);
    if (!dirty || !quota || ++closes < strtol(quota, NULL, 10))
        return result;
    errno = EDQUOT;
    return -1;
}

static char cached_path[PATH_MAX];
static struct stat64 cached;

int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = NEXT(open64)(path, flags, va_arg(arguments, mode_t));
    va_end(arguments);
    if (fd >= 0 && getenv("NODE_NAMES") && (flags & O_ACCMODE) == O_RDWR && is_inside(path) &&
        fstat64(fd, &cached) == 0)
        snprintf(cached_path, sizeof cached_path, "%s", path);
    return fd;
}

int stat64(const char *path, struct stat64 *info)
{
    if (!*cached_path || strcmp(path, cached_path) != 0)
        return NEXT(stat64)(path, info);
    *info = cached;
    return 0;
}
