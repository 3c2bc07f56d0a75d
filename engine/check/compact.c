/* Replacing the network file by a rewritten one.
 *
 * 1. The lock is taken exclusively, which rolls back a journal and keeps a second compaction out.
 * 2. It is then shared, so readers go on. Writers wait until the new file has the name, and then
 *    find that what they have locked is no longer the file at that path.
 * 3. Nothing is written to the old file while it has the name. It is then retired, before the lock
 *    goes, for the writers that do not look at the path again. */
#include "check/rewrite.h"

#include "base/pool.h"
#include "check/checker.h"
#include "disk/fresh.h"
#include "lock/retire.h"
#include "scope/handle.h"

static bool write_fresh(struct store *store, const struct fresh *fresh, bool compress,
                        const bsb_observer *observer)
{
    struct h5 to;
    struct pager *pager = pager_open(fresh->fd, fresh->temporary, 0);
    h5_enter();
    bool ok = pager && h5_create_like(&to, pager, &store->h5);
    if (ok) {
        ok = rewrite(&store->h5, &to, compress, observer);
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
static bool sync_fresh(struct fresh *fresh, bool sync, const bsb_observer *observer)
{
    bool ok = fresh_finish(fresh, sync);
    h5_enter();
    ok = ok && observer_allows(observer, "/", 1, 1);
    h5_leave();
    return ok;
}

/* Catches a writer that takes no lock, or one that we cannot see. */
static bool check_unchanged(const struct store *store, const struct stamp *before)
{
    struct stamp now;
    if (!file_lock_verify(&store->hold.file) || !retire_is_possible(&store->hold.file) ||
        !stamp_take(store->pager->fd, &now))
        return false;
    return (now.size == before->size && now.mtime_ns == before->mtime_ns) ||
           fail(BSB_EBUSY, "busy: another program changed it meanwhile, so it was left as it is");
}

static bool replace(struct store *store, bool compress, const bsb_observer *observer)
{
    struct stamp before;
    struct fresh fresh;
    /* So every page is held back, and closing does not cut off what a writer without a lock adds.
     */
    store->pager->old_end = INT64_MAX;
    if ((store->pager->superblock.offset &&
         !fail(BSB_ELIMIT, "it begins with a user block, which would be lost")) ||
        !retire_is_possible(&store->hold.file) || !stamp_take(store->pager->fd, &before) ||
        !file_lock_share(&store->hold.file))
        return false;
    bool sync = store->hold.engine->sync;
    /* The sync comes first, so that little time passes between the last look and the rename. */
    bool is_whole =
        fresh_open(&fresh, store->hold.path) && fresh_inherit(&fresh, store->pager->fd) &&
        write_fresh(store, &fresh, compress, observer) && sync_fresh(&fresh, sync, observer);
    bool ok = is_whole && check_unchanged(store, &before) && fresh_publish(&fresh, true, sync);
    /* Also if only the sync of the new name has failed. */
    if (is_whole && !fresh.temporary)
        ok = retire(&store->hold.file, store->pager->superblock.offset) && ok;
    fresh_close(&fresh);
    return ok;
}

static bsb_status compact(bsb_engine *engine, bool compress, const bsb_observer *observer)
{
    if (!given(engine, "the engine"))
        return engine_report(engine, false);
    struct span span;
    span_start(&span, &engine->tracer, NULL, "hdf5.network_", "compact");
    span_text(&span, "hdf5.path", "/");
    span_text(&span, "hdf5.mode", "a");
    struct store *store =
        engine_check_no_scope(engine, "compact") ? store_open(engine, STORE_WRITE, &span) : NULL;
    bool ok = store && replace(store, compress, observer);
    if (store)
        store_close(store, false);
    span_end(&span, ok);
    return engine_report(engine, ok);
}

bsb_status bsb_network_compact(bsb_engine *engine, const bsb_observer *observer)
{
    return compact(engine, false, observer);
}

bsb_status bsb_network_compress(bsb_engine *engine, const bsb_observer *observer)
{
    return compact(engine, true, observer);
}
