/* Replacing the network file by a rewritten one.
 *
 * 1. The lock is taken exclusively, which rolls back a journal and keeps a second compaction out.
 * 2. It is then shared, so readers go on. Writers wait until the new file has the name, and then
 *    find that what they have locked is no longer the file at that path.
 * 3. Nothing is written to the old file. */
#include "check/rewrite.h"

#include "base/pool.h"
#include "check/checker.h"
#include "disk/fresh.h"
#include "disk/io.h"
#include "scope/handle.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Extended attributes hold the access control list, and the striping on Lustre. */
static bool copy_access(int from, int to)
{
    struct stat info;
    POOL_AUTO char *names = pool_raw(NULL, XATTR_LIST_MAX + XATTR_SIZE_MAX, 1);
    if (!names)
        return false;
    if (fstat(from, &info) != 0)
        return fail_errno(errno, "cannot stat");
    char *value = names + XATTR_LIST_MAX;
    ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
        if (size >= 0)
            fsetxattr(to, name, value, (size_t)size, 0);
    }
    /* A group that we cannot keep must not pass its rights on to ours. */
    if (fchown(to, info.st_uid, info.st_gid) != 0 && fchown(to, (uid_t)-1, info.st_gid) != 0)
        info.st_mode &= ~(mode_t)S_IRWXG | (info.st_mode & S_IRWXO) << 3;
    fchmod(to, info.st_mode & ACCESSPERMS);
    return true;
}

static bool write_fresh(struct store *store, const struct fresh *fresh,
                        const bsb_observer *observer)
{
    struct h5 to;
    struct pager *pager = pager_open(fresh->fd, fresh->temporary, 0);
    h5_enter();
    bool ok = pager && h5_open(&to, pager, ACCESS_CREATE);
    if (ok) {
        /* The superblock has been made, and stays the oldest. Objects get what any write gives
         * them. */
        ok = (H5Fset_libver_bounds(to.id, H5F_LIBVER_V18, H5F_LIBVER_V110) >= 0 ||
              fail_h5("cannot set up HDF5")) &&
             rewrite(&store->h5, &to, observer);
        struct error cause = *error_current();
        bool closed = h5_close(&to);
        if (!ok)
            *error_current() = cause;
        ok = ok && closed;
    }
    h5_leave();
    ok = ok && journal_commit(pager, false);
    pager_close(pager);
    return ok;
}

/* Apart from the rename, which it may keep waiting for long enough that the user gives up. */
static bool sync_fresh(const struct fresh *fresh, bool sync, const bsb_observer *observer)
{
    bool ok = !sync || io_sync(fresh->fd, fresh->target);
    h5_enter();
    ok = ok && observer_allows(observer, "/", 1, 1);
    h5_leave();
    return ok;
}

/* Catches a writer that takes no lock, or one that we cannot see. */
static bool check_unchanged(const struct store *store, const struct stamp *before)
{
    struct stamp now;
    struct stat held;
    struct stat named;
    if (!stamp_take(store->pager->fd, &now))
        return false;
    return (now.size == before->size && now.mtime_ns == before->mtime_ns &&
            fstat(store->pager->fd, &held) == 0 && stat(store->hold.path, &named) == 0 &&
            held.st_dev == named.st_dev && held.st_ino == named.st_ino) ||
           fail(BSB_EBUSY, "busy: another program changed it meanwhile, so it was left as it is");
}

static bool replace(struct store *store, const bsb_observer *observer)
{
    struct stamp before;
    struct fresh fresh;
    uint64_t user_block;
    /* So every page is held back, and closing does not cut off what a writer without a lock adds.
     */
    store->pager->old_end = INT64_MAX;
    if (!superblock_find(store->pager, &user_block) ||
        (user_block && !fail(BSB_ELIMIT, "it begins with a user block, which would be lost")) ||
        !stamp_take(store->pager->fd, &before) || !file_lock_share(&store->hold.file))
        return false;
    bool sync = store->hold.engine->sync;
    /* The sync comes first, so that little time passes between the last look and the rename. */
    bool ok = fresh_open(&fresh, store->hold.path) && copy_access(store->pager->fd, fresh.fd) &&
              write_fresh(store, &fresh, observer) && sync_fresh(&fresh, sync, observer) &&
              check_unchanged(store, &before) && fresh_publish(&fresh, true, sync);
    fresh_close(&fresh);
    return ok;
}

bsb_status bsb_network_compact(bsb_engine *engine, const bsb_observer *observer)
{
    if (!given(engine, "the engine"))
        return engine_report(engine, false);
    struct span span;
    span_start(&span, &engine->tracer, NULL, "hdf5.network_", "compact");
    span_text(&span, "hdf5.path", "/");
    span_text(&span, "hdf5.mode", "a");
    struct store *store =
        engine_check_no_scope(engine, "compact") ? store_open(engine, STORE_WRITE, &span) : NULL;
    bool ok = store && replace(store, observer);
    if (store)
        store_close(store, false);
    span_end(&span, ok);
    return engine_report(engine, ok);
}
