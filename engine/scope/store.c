#include "scope/store.h"

#include "base/pool.h"
#include "base/util.h"
#include "scope/call.h"
#include "scope/recognize.h"
#include "scope/recovery.h"

static bool guard(const void *lock)
{
    return file_lock_verify(lock);
}

static bool open_pager(struct store *store)
{
    const struct hold *hold = &store->hold;
    bool watched = hold->exclusive ? claim_needs_fence(hold->file.claim) : !hold->file.global;
    struct pager *pager = store->pager = pager_load(hold->file.fd, hold->path, watched);
    if (!pager || !journal_attach(pager, &store->journal))
        return false;
    if (pager->length < SUPERBLOCK_BYTES)
        return fail(BSB_ETRUNCATED, "truncated: only %ju bytes are left", (uintmax_t)pager->length);
    pager->counted = hold->file.claim != NULL;
    return !hold->exclusive || pager_set_guard(pager, guard, &hold->file);
}

/* Takes the engine's spare catalog, if that is of the same generation. A writer would store what
 * is wrong in it, so it does not go by the clock, but needs the seal of the last commit. */
static void take_catalog(struct store *store, const struct stamp *stamp)
{
    bsb_engine *engine = store->hold.engine;
    pthread_mutex_lock(&engine->mutex);
    struct catalog *spare = engine->spare;
    bool inherits = spare && store->hands_over && stamp_is_sealed(&engine->history, stamp) &&
                    spare->generation == engine->history.generation;
    if (store->hold.exclusive)
        stamp_forget(&engine->history);
    store->state = (bsb_state){stamp_arrive(&engine->history, stamp), stamp->identity, stamp->size,
                               stamp->mtime_ns};
    store->is_settled = engine->history.settled;
    engine->spare = NULL;
    pthread_mutex_unlock(&engine->mutex);
    if (inherits)
        catalog_hand_over(spare, store->state.generation);
    if (spare && spare->generation == store->state.generation)
        store->catalog = spare;
    else
        pool_free(spare);
}

static void return_catalog(struct store *store, bool committed)
{
    bsb_engine *engine = store->hold.engine;
    struct superblock now;
    bool sealed = committed && store->hands_over && stamp_seal(store->pager->fd) &&
                  superblock_load(store->pager->fd, &now);
    bool keeps = sealed || (!store->hold.exclusive && store->catalog &&
                            store->pager->failure.status == BSB_OK);
    pthread_mutex_lock(&engine->mutex);
    if (sealed)
        catalog_hand_over(store->catalog, stamp_note_seal(&engine->history, &now.stamp));
    else if (store->hold.exclusive)
        stamp_forget(&engine->history);
    else if (keeps)
        stamp_leave(&engine->history, store->state.generation, store->is_settled);
    struct catalog *unused = keeps ? engine->spare : store->catalog;
    if (keeps)
        engine->spare = store->catalog;
    pthread_mutex_unlock(&engine->mutex);
    pool_free(unused);
}

void store_forget(bsb_engine *engine)
{
    pthread_mutex_lock(&engine->mutex);
    stamp_forget(&engine->history);
    pthread_mutex_unlock(&engine->mutex);
}

static bool open_afresh(struct store *store)
{
    h5_enter();
    bool ok = h5_open(&store->h5, store->pager, store->hold.exclusive ? ACCESS_WRITE : ACCESS_READ);
    if (ok && !store->catalog && recognize(h5_file(&store->h5)))
        store->catalog = catalog_new(store->state.generation);
    if (ok && !store->catalog)
        h5_close(&store->h5);
    h5_leave();
    if (ok && store->catalog)
        return true;
    /* A failed read is the root of whatever went wrong after it. */
    pager_is_sound(store->pager);
    return false;
}

static bool open_hdf5(struct store *store)
{
    bool writes = store->hold.exclusive;
    /* Rank 0 has recognized the file, and may spare this rank all need of HDF5. */
    if (store->hold.borrowed && !store->catalog &&
        !(store->catalog = catalog_new(store->state.generation)))
        return false;
    if (store->catalog && !writes)
        h5_open_later(&store->h5, store->pager);
    else if (!open_afresh(store))
        return false;
    store->h5.tables = store->catalog->tables;
    store->h5.targets = writes ? NULL : store->catalog->targets;
    if (writes)
        map_clear(store->catalog->targets);
    return true;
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

static void release(struct store *store, bool ok, bool committed)
{
    return_catalog(store, committed);
    pager_close(store->pager);
    span_end(&store->span, ok);
    hold_release(&store->hold);
    pool_free(store);
}

/* Whether a commit that no lock kept out is why the file could not be opened. */
static bool changed_while_opening(const struct store *store)
{
    struct error cause = *error_current();
    if (store->pager && !pager_is_current(store->pager))
        return error_current()->status == BSB_EBUSY;
    *error_current() = cause;
    return false;
}

struct store *store_open(bsb_engine *engine, enum store_mode mode, const struct span *parent)
{
    struct wait wait = engine_wait(engine);
    enum journal_state undone = JOURNAL_NONE;
    for (;;) {
        struct store *store = pool_new(NULL, struct store);
        if (!store ||
            !(mode == STORE_BORROW ? hold_borrow(&store->hold, engine)
                                   : hold_take(&store->hold, engine, mode != STORE_READ, parent))) {
            pool_free(store);
            return NULL;
        }
        engine->counters[BSB_COUNT_FILE_OPENS]++;
        store->hands_over =
            mode == STORE_WRITE && store->hold.file.global && !store->hold.file.claim;
        start_span(store, parent);
        bool ok = open_pager(store) && (!store->hold.exclusive ||
                                        (store->touches = map_new(store, sizeof(struct touch))));
        bool replaced = false;
        if (ok && claim_needs_fence(store->hold.file.claim)) {
            replaced = recovery_replace(store);
            undone = replaced ? store->journal : undone;
        } else if (ok && (!store->hold.exclusive || recovery_roll_back(store, mode))) {
            take_catalog(store, &store->pager->superblock.stamp);
            store->journal = store->journal == JOURNAL_NONE ? undone : store->journal;
            if (open_hdf5(store))
                return store;
        }
        bool again = replaced || changed_while_opening(store);
        release(store, replaced, false);
        if (!again || (!replaced && !wait_pause(&wait, "a program that keeps changing it")))
            return NULL;
    }
}

struct store *store_open_committed(const struct store *writer)
{
    struct store *store = pool_new(NULL, struct store);
    if (!store)
        return NULL;
    store->hold.engine = writer->hold.engine;
    store->pager = pager_open(writer->pager->fd, writer->pager->path, writer->pager->old_end);
    store->catalog = pool_move(store, catalog_new(0));
    if (store->pager && store->catalog && h5_open(&store->h5, store->pager, ACCESS_READ)) {
        store->h5.tables = store->catalog->tables;
        store->h5.targets = store->catalog->targets;
        return store;
    }
    pager_close(store->pager);
    pool_free(store);
    return NULL;
}

void store_close_committed(struct store *store)
{
    if (!store)
        return;
    h5_close(&store->h5);
    pager_close(store->pager);
    pool_free(store);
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
    if (ok)
        ok = h5_close_to_commit(&store->h5);
    else
        h5_close(&store->h5);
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
        /* What HDF5 writes as it closes stays off the file, which may no longer be ours. */
        if (store->hold.exclusive)
            store->pager->failure.status = BSB_EABORTED;
        h5_enter();
        h5_close(&store->h5);
        h5_leave();
        if (store->hold.exclusive)
            journal_abort(store->pager);
        *error_current() = cause;
    }
    release(store, ok, ok && commit && store->changed);
    return ok;
}
