#include "disk/fresh.h"

#include "base/pool.h"
#include "base/util.h"
#include "disk/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <openness.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { COPY_BYTES = 1 << 20 };

static bool open_with(struct fresh *fresh, const char *target, mode_t mode)
{
    unsigned suffix = 0;
    char *real = realpath(target, NULL);
    getentropy(&suffix, sizeof suffix);
    *fresh = (struct fresh){.fd = -1, .target = pool_text(NULL, real ? real : target)};
    free(real);
    char *name =
        fresh->target ? pool_format(fresh->target, "%s-new-%08x", fresh->target, suffix) : NULL;
    if (!name)
        return false;
    /* Not mkstemp, whose mode would ignore the umask and the directory's default ACL. */
    fresh->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fresh->fd < 0)
        return fail_errno(errno, "cannot create a file beside %s", target);
    fresh->temporary = name;
    return true;
}

bool fresh_open(struct fresh *fresh, const char *target)
{
    return open_with(fresh, target, S_IRUSR | S_IWUSR);
}

bool fresh_open_empty(struct fresh *fresh, const char *target)
{
    FD_AUTO int replaced = io_open_to_read(target);
    if (replaced < 0)
        return open_with(fresh, target, DEFFILEMODE);
    if (!fresh_open(fresh, target))
        return false;
    io_copy_permissions(replaced, fresh->fd, false);
    return true;
}

void fresh_derive(const struct fresh *fresh, const struct pager *from)
{
    struct stat info;
    if (fstat(from->fd, &info) == 0)
        fchmod(fresh->fd, info.st_mode & openness_limit(from->path, fresh->temporary));
}

bool fresh_copy(const struct fresh *fresh, const struct pager *from)
{
    POOL_AUTO void *bytes = pool_raw(NULL, COPY_BYTES, 1);
    bool ok = bytes != NULL;
    for (uint64_t at = 0; ok && at < from->size; at += COPY_BYTES) {
        size_t size = min_u64(from->size - at, COPY_BYTES);
        ok = pager_read(from, at, size, bytes) &&
             io_write(fresh->fd, at, size, bytes, fresh->target);
    }
    return ok;
}

/* Extended attributes hold the striping on Lustre. The access control list must follow the group.
 */
bool fresh_inherit(const struct fresh *fresh, int from)
{
    POOL_AUTO char *names = pool_raw(NULL, XATTR_LIST_MAX + XATTR_SIZE_MAX, 1);
    if (!names)
        return false;
    char *value = names + XATTR_LIST_MAX;
    ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
        if (size >= 0 && strcmp(name, ACCESS_LIST) != 0)
            fsetxattr(fresh->fd, name, value, (size_t)size, 0);
    }
    io_copy_permissions(from, fresh->fd, false);
    return true;
}

bool fresh_finish(struct fresh *fresh, bool sync)
{
    return (!sync || io_sync(fresh->fd, fresh->target)) && io_close(&fresh->fd, fresh->target);
}

int rename_file(const char *from, const char *to, bool overwrite)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, overwrite ? 0 : RENAME_NOREPLACE) == 0)
        return 0;
    /* NFS and Lustre do not know the flag, but a new link never replaces anything. */
    if (errno == EINVAL && !overwrite && link(from, to) == 0 && unlink(from) == 0)
        return 0;
    return errno;
}

bool fresh_publish(struct fresh *fresh, bool overwrite, bool sync)
{
    int failure = rename_file(fresh->temporary, fresh->target, overwrite);
    if (failure)
        return fail_errno(failure, "cannot create %s", fresh->target);
    fresh->temporary = NULL;
    return !sync || io_sync_name(fresh->target);
}

void fresh_close(struct fresh *fresh)
{
    if (fresh->temporary)
        unlink(fresh->temporary);
    io_cleanup(&fresh->fd);
    pool_free(fresh->target);
}
