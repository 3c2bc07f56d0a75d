#include "scope/store.h"

#include "base/pool.h"
#include "base/util.h"
#include "scope/call.h"
#include "scope/recognize.h"

enum { SMALLEST_SUPERBLOCK = 96 };

static bool open_pager(struct store *store, enum store_mode mode, struct stamp *stamp)
{
    const struct hold *hold = &store->hold;
    if (!stamp_take(hold->file.fd, stamp))
        return false;
    if (stamp->size == 0)
        return fail(BSB_EEMPTY, "the file is empty");
    store->pager = pager_open(hold->file.fd, hold->path, stamp->size);
    if (!store->pager || !journal_attach(store->pager, &store->journal))
        return false;
    if (stamp->size < SMALLEST_SUPERBLOCK)
        return fail(BSB_ETRUNCATED, "truncated: only %ju bytes are left", (uintmax_t)stamp->size);
    if (!hold->exclusive || store->journal == JOURNAL_NONE)
        return true;
    if (store->journal == JOURNAL_FOREIGN && mode != STORE_RECOVER &&
        !file_lock_is_global(&hold->file))
        return fail(BSB_EBUSY, "busy: a commit from another host is going on or was cut short; "
                               "if its writer is dead, run bsbfs check --repair");
    return journal_roll_back(store->pager, hold->engine->sync);
}

/* Takes the engine's spare catalog, if that is of the same generation. */
static void arrive(struct store *store, const struct stamp *stamp)
{
    bsb_engine *engine = store->hold.engine;
    pthread_mutex_lock(&engine->mutex);
    if (store->hold.exclusive)
        stamp_forget(&engine->history);
    store->state = (bsb_state){stamp_arrive(&engine->history, stamp), stamp->identity, stamp->size,
                               stamp->mtime_ns};
    store->catalog = engine->spare;
    engine->spare = NULL;
    pthread_mutex_unlock(&engine->mutex);
    if (store->catalog && store->catalog->generation != store->state.generation) {
        pool_free(store->catalog);
        store->catalog = NULL;
    }
}

static void depart(struct store *store)
{
    bsb_engine *engine = store->hold.engine;
    pthread_mutex_lock(&engine->mutex);
    if (store->hold.exclusive) {
        stamp_forget(&engine->history);
    } else if (store->catalog && store->pager->failure.status == BSB_OK) {
        stamp_leave(&engine->history, store->state.generation);
        struct catalog *other = engine->spare;
        engine->spare = store->catalog;
        store->catalog = other;
    }
    pthread_mutex_unlock(&engine->mutex);
    pool_free(store->catalog);
}

static bool open_hdf5(struct store *store)
{
    h5_enter();
    bool ok = h5_open(&store->h5, store->pager, store->hold.exclusive ? ACCESS_WRITE : ACCESS_READ);
    if (ok && !store->catalog && recognize(store->h5.id))
        store->catalog = catalog_new(store->state.generation);
    if (ok && store->catalog)
        store->h5.tables = store->catalog->tables;
    else if (ok)
        h5_close(&store->h5);
    h5_leave();
    if (ok && store->catalog)
        return true;
    /* A failed read is the root of whatever went wrong after it. */
    pager_is_sound(store->pager);
    return false;
}

static void start_span(struct store *store, const struct span *parent)
{
    const struct hold *hold = &store->hold;
    span_start(&store->span, &hold->engine->tracer, hold->borrowed ? parent : &hold->span, "hdf5.",
               "file.open");
    span_text(&store->span, "hdf5.file.path", hold->path);
    span_text(&store->span, "hdf5.file.mode", hold->exclusive ? "a" : "r");
    span_add(&store->span, (bsb_span_attribute){"hdf5.file.wait_ms", BSB_VALUE_REAL,
                                                .real = (double)hold->waited_ns / NS_PER_MS});
    span_add(&store->span, (bsb_span_attribute){"hdf5.file.slow_lock", BSB_VALUE_BOOLEAN,
                                                .integer = hold->file.retried});
}

static void release(struct store *store, bool ok)
{
    depart(store);
    pager_close(store->pager);
    span_end(&store->span, ok);
    hold_release(&store->hold);
    pool_free(store);
}

struct store *store_open(bsb_engine *engine, enum store_mode mode, const struct span *parent)
{
    struct store *store = pool_new(NULL, struct store);
    if (!store ||
        !(mode == STORE_BORROW ? hold_borrow(&store->hold, engine)
                               : hold_take(&store->hold, engine, mode != STORE_READ, parent))) {
        pool_free(store);
        return NULL;
    }
    engine->counters[BSB_COUNT_FILE_OPENS]++;
    start_span(store, parent);
    struct stamp stamp;
    if (open_pager(store, mode, &stamp)) {
        arrive(store, &stamp);
        if (open_hdf5(store))
            return store;
    }
    release(store, false);
    return NULL;
}

void store_doom(struct store *store)
{
    if (store->doom.status == BSB_OK)
        store->doom = *error_current();
}

bool store_check_doom(const struct store *store)
{
    return store->doom.status == BSB_OK ||
           fail(BSB_EABORTED, "the write scope is aborted: %s", store->doom.message);
}

static bool commit_changes(struct store *store)
{
    bsb_engine *engine = store->hold.engine;
    h5_enter();
    struct call call = call_on_store(store);
    bool ok = call.scratch && catalog_flush(store->catalog, &call);
    pool_free(call.scratch);
    ok = h5_close(&store->h5) && ok;
    h5_leave();
    if (!ok) {
        /* A failed write is the root of whatever went wrong after it. */
        pager_is_sound(store->pager);
        journal_abort(store->pager);
        return false;
    }
    ok = journal_commit(store->pager, engine->sync);
    engine->counters[BSB_COUNT_COMMITS] += ok;
    return ok;
}

bool store_close(struct store *store, bool commit)
{
    bool ok = !commit || store_check_doom(store);
    if (ok && commit && store->changed) {
        ok = commit_changes(store);
    } else {
        struct error cause = *error_current();
        h5_enter();
        h5_close(&store->h5);
        h5_leave();
        if (store->hold.exclusive)
            journal_abort(store->pager);
        *error_current() = cause;
    }
    release(store, ok);
    return ok;
}
