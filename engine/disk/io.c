#include "disk/io.h"

#include "base/error.h"
#include "base/pool.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <openness.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { ERASE_BYTES = 1 << 20, DIRECT_BYTES = 4096 };

int io_open_to_read(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == EWOULDBLOCK)
        fd = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));
    return fd;
}

bool io_read(int fd, uint64_t offset, size_t size, void *bytes, const char *what)
{
    for (size_t done = 0; done < size;) {
        char *at = (char *)bytes + done;
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, at, size - done, (off_t)(offset + done)));
        if (got < 0)
            return fail_errno(errno, "cannot read %s", what);
        if (got == 0) {
            memset(at, 0, size - done);
            break;
        }
        done += (size_t)got;
    }
    return true;
}

bool io_read_uncached(int fd, uint64_t offset, size_t size, void *bytes, const char *what)
{
    _Alignas(DIRECT_BYTES) unsigned char page[DIRECT_BYTES];
    size_t within = offset % DIRECT_BYTES;
    off_t start = (off_t)(offset - within);
    int flags = fcntl(fd, F_GETFL);
    ssize_t got = -1;
    if (fcntl(fd, F_SETFL, flags | O_DIRECT) == 0) {
        got = pread(fd, page, sizeof page, start);
        fcntl(fd, F_SETFL, flags);
    }
    if (got >= (ssize_t)(within + size)) {
        memcpy(bytes, page + within, size);
        return true;
    }
    /* Where there is no direct reading, all we can do is ask the cache to forget. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return io_read(fd, offset, size, bytes, what);
}

bool io_write(int fd, uint64_t offset, size_t size, const void *bytes, const char *what)
{
    for (size_t done = 0; done < size;) {
        const char *at = (const char *)bytes + done;
        ssize_t put = TEMP_FAILURE_RETRY(pwrite(fd, at, size - done, (off_t)(offset + done)));
        if (put <= 0)
            return fail_errno(put ? errno : ENOSPC, "cannot write %s", what);
        done += (size_t)put;
    }
    return true;
}

bool io_write_parts(int fd, uint64_t offset, struct iovec *parts, int count, const char *what)
{
    while (count) {
        ssize_t put = TEMP_FAILURE_RETRY(pwritev(fd, parts, count, (off_t)offset));
        if (put <= 0)
            return fail_errno(put ? errno : ENOSPC, "cannot write %s", what);
        size_t done = (size_t)put;
        for (offset += done; count && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
    return true;
}

bool io_resize(int fd, uint64_t size, const char *what)
{
    return TEMP_FAILURE_RETRY(ftruncate(fd, (off_t)size)) == 0 ||
           fail_errno(errno, "cannot resize %s", what);
}

bool io_punch(int fd, uint64_t offset, uint64_t size)
{
    return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size) ==
           0;
}

bool io_erase(int fd, uint64_t offset, uint64_t size, const char *what)
{
    if (io_punch(fd, offset, size))
        return true;
    size_t step = min_u64(size, ERASE_BYTES);
    POOL_AUTO void *zeros = pool_array(NULL, step, 1);
    bool ok = zeros != NULL;
    for (uint64_t done = 0; ok && done < size; done += step)
        ok = io_write(fd, offset + done, min_u64(size - done, step), zeros, what);
    return ok;
}

bool io_reserve(int fd, uint64_t size, const char *what)
{
    return fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT) || fail_errno(errno, "cannot write %s", what);
}

bool io_sync(int fd, const char *what)
{
    return fdatasync(fd) == 0 || fail_errno(errno, "cannot sync %s", what);
}

bool io_sync_name(const char *path)
{
    POOL_AUTO char *copy = pool_text(NULL, path);
    if (!copy)
        return false;
    FD_AUTO int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: this file system does not sync directories. */
    return (directory >= 0 && (fsync(directory) == 0 || errno == EINVAL)) ||
           fail_errno(errno, "cannot sync the directory of %s", path);
}

bool io_close(int *fd, const char *what)
{
    int closed = close(*fd);
    *fd = -1;
    return closed == 0 || fail_errno(errno, "cannot write %s", what);
}

bool io_flush(int *fd, const char *what)
{
    int copy = fcntl(*fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail_errno(errno, "cannot write %s", what);
    int old = *fd;
    *fd = copy;
    return io_close(&old, what);
}

/* NFS may remember a name that has gone to another file, so ask its server about the descriptor.
 * Ask the path too: a file that was moved away still has a link. */
bool io_has_name(int fd, const char *path)
{
    struct statx held;
    struct stat named;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_NLINK | STATX_INO | STATX_SIZE,
                 &held) == 0 &&
           held.stx_nlink > 0 && stat(path, &named) == 0 && named.st_ino == held.stx_ino &&
           named.st_dev == makedev(held.stx_dev_major, held.stx_dev_minor);
}

char *io_path_beside(void *owner, const char *path, const char *ending)
{
    char *real = realpath(path, NULL);
    char *name = pool_format(owner, "%s%s", real ? real : path, ending);
    free(real);
    return name;
}

/* Lets all whom an access control list allows to read also enter. */
static void allow_entering(char *list, size_t size)
{
    const size_t step = sizeof(struct posix_acl_xattr_entry);
    size_t at =
        sizeof(struct posix_acl_xattr_header) + offsetof(struct posix_acl_xattr_entry, e_perm);
    for (; at < size; at += step)
        if (list[at] & ACL_READ)
            list[at] |= ACL_EXECUTE;
}

/* Says whether the group bits of `to` can now be for those whom they are for in `from`. */
static bool copy_access_list(int from, int to, bool may_copy, bool is_directory)
{
    bool has_list = fgetxattr(from, ACCESS_LIST, NULL, 0) > 0;
    POOL_AUTO char *list = has_list && may_copy ? pool_raw(NULL, XATTR_SIZE_MAX, 1) : NULL;
    ssize_t size = list ? fgetxattr(from, ACCESS_LIST, list, XATTR_SIZE_MAX) : 0;
    if (size > 0 && is_directory)
        allow_entering(list, (size_t)size);
    if (size > 0 && fsetxattr(to, ACCESS_LIST, list, (size_t)size, 0) == 0)
        return true;
    /* A new file takes the default list of its directory. */
    bool is_plain = fgetxattr(to, ACCESS_LIST, NULL, 0) <= 0 || fremovexattr(to, ACCESS_LIST) == 0;
    return is_plain && !has_list;
}

void io_copy_permissions(int from, int to, bool is_directory)
{
    struct stat info;
    struct stat now;
    if (fstat(from, &info) != 0)
        return;
    bool is_owned = fstat(to, &now) == 0 && now.st_uid == info.st_uid && now.st_gid == info.st_gid;
    bool keeps_group = is_owned || fchown(to, info.st_uid, info.st_gid) == 0 ||
                       fchown(to, (uid_t)-1, info.st_gid) == 0;
    bool keeps_list = copy_access_list(from, to, keeps_group, is_directory);
    mode_t mode = info.st_mode & ACCESSPERMS;
    if (!keeps_group || !keeps_list)
        mode = openness_for_another_group(mode);
    if (is_directory)
        mode |= (mode & 0444) >> 2 | S_IRWXU;
    bool is_right = is_directory && is_owned && (now.st_mode & ACCESSPERMS) == mode;
    if (!is_right)
        fchmod(to, mode);
}

void io_cleanup(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
