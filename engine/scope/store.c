#include "scope/store.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/util.h"
#include "scope/recognize.h"
#include "scope/recovery.h"

#include <errno.h>

struct call call_on_store(struct store *store)
{
    return (struct call){.engine = store->hold.engine,
                         .store = store,
                         .h5 = &store->h5,
                         .catalog = store->catalog,
                         .scratch = pool_raw(NULL, 0, 1)};
}

static bool guard(const void *lock)
{
    return file_lock_verify(lock);
}

static bool open_pager(struct store *store)
{
    const struct hold *hold = &store->hold;
    bool watches = !hold->exclusive || claim_needs_fence(hold->file.claim);
    struct pager *pager = store->pager = pager_load(hold->file.fd, hold->path, watches);
    if (!pager || !journal_attach(pager, &store->journal))
        return false;
    if (pager->length < SUPERBLOCK_BYTES)
        return fail(BSB_ETRUNCATED, "truncated: only %ju bytes are left", (uintmax_t)pager->length);
    if (!file_system_is_coherent(hold->file.system) && !pager_distrust_cache(pager))
        return false;
    return !hold->exclusive || pager_set_guard(pager, guard, &hold->file);
}

/* Takes the catalog of the engine's latest scope, if the file is as that has left it. A writer
 * would store what is wrong in it, so it never goes by the clock, but needs its own commit mark. */
static void take_catalog(struct store *store, const struct stamp *stamp)
{
    bsb_engine *engine = store->hold.engine;
    fork_defer();
    struct catalog *latest = engine->catalog;
    bool inherits = latest && store->hands_over && stamp_is_own(&engine->history, stamp) &&
                    latest->generation == engine->history.generation;
    if (store->hold.exclusive)
        stamp_forget(&engine->history);
    store->state = (bsb_state){stamp_arrive(&engine->history, stamp), stamp->identity, stamp->size,
                               stamp->mtime_ns};
    uint64_t facts[] = {stamp->size, (uint64_t)stamp->mtime_ns, stamp->superblock};
    store->version = hash_bytes(stamp->identity, facts, sizeof facts);
    engine->catalog = NULL;
    fork_allow();
    if (inherits)
        catalog_hand_over(latest, store->state.generation);
    if (latest && latest->generation == store->state.generation) {
        store->catalog = latest;
    } else {
        pool_free(latest);
        pager_drop_cache(store->pager);
    }
}

static void return_catalog(struct store *store, bool committed)
{
    bsb_engine *engine = store->hold.engine;
    struct superblock now;
    bool marked = committed && store->hands_over && superblock_load(store->pager->fd, &now) &&
                  now.stamp.commit_mark;
    bool keeps = marked || (!store->hold.exclusive && store->catalog &&
                            store->pager->failure.status == BSB_OK);
    fork_defer();
    if (marked)
        catalog_hand_over(store->catalog, stamp_note_own(&engine->history, &now.stamp));
    else if (store->hold.exclusive)
        stamp_forget(&engine->history);
    else if (keeps)
        stamp_leave(&engine->history, store->state.generation);
    struct catalog *unused = keeps ? engine->catalog : store->catalog;
    if (keeps)
        engine->catalog = store->catalog;
    fork_allow();
    pool_free(unused);
}

void store_forget(bsb_engine *engine)
{
    fork_defer();
    stamp_forget(&engine->history);
    fork_allow();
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

/* HDF5 closes the parent's file as the child exits, and what it writes then must go nowhere. */
static void disown_in_child(void *object)
{
    struct store *store = object;
    file_lock_disown(&store->hold.file);
    if (store->pager)
        pager_disown(store->pager);
}

static void free_store(struct store *store)
{
    fork_hook_remove(&store->fork_hook);
    pool_free(store);
}

static void release(struct store *store, bool ok, bool committed)
{
    return_catalog(store, committed);
    struct pager *pager = store->pager;
    fork_defer();
    store->pager = NULL;
    fork_allow();
    pager_close(pager);
    span_end(&store->span, ok);
    hold_release(&store->hold);
    free_store(store);
}

static struct store *lock_store(bsb_engine *engine, enum store_mode mode, const struct span *parent)
{
    struct store *store = pool_new(NULL, struct store);
    if (!store)
        return NULL;
    fork_hook_add(&store->fork_hook, disown_in_child, store);
    bool held = mode == STORE_BORROW ? hold_borrow(&store->hold, engine)
                                     : hold_take(&store->hold, engine, mode != STORE_READ, parent);
    if (!held) {
        free_store(store);
        return NULL;
    }
    engine->counters[BSB_COUNT_FILE_OPENS]++;
    store->hands_over = mode == STORE_WRITE;
    start_span(store, parent);
    return store;
}

static bool prepare_writer(struct store *store, enum store_mode mode)
{
    if (!recovery_roll_back(&store->hold, store->pager, store->journal, mode == STORE_RECOVER))
        return false;
    if (mode == STORE_WRITE && !store->hold.file.claim)
        return fail_errno(ENOSPC, "cannot create the writer's claim");
    store->touches = map_new(store, sizeof(struct touch));
    return store->touches != NULL;
}

static bool open_content(struct store *store, enum store_mode mode)
{
    if (store->hold.exclusive && !prepare_writer(store, mode))
        return false;
    take_catalog(store, &store->pager->superblock.stamp);
    return open_hdf5(store);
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

/* A cache may give the length from before the commit that we see. So a file is too short only if
 * it is the same at the next open. */
static bool may_be_longer(const struct store *store, struct stamp *before)
{
    if (!store->pager || file_system_is_coherent(store->hold.file.system) ||
        error_current()->status != BSB_ETRUNCATED)
        return false;
    const struct stamp *now = &store->pager->superblock.stamp;
    bool differs = now->size != before->size || now->superblock != before->superblock;
    *before = *now;
    return differs;
}

/* For the first store on the copy that has fenced a writer off. Opening it has done the erasing. */
static void finish_fence(struct store *store, enum journal_state undone)
{
    if (store->journal == JOURNAL_NONE)
        store->journal = undone;
    if (file_lock_verify(&store->hold.file))
        journal_discard(store->hold.path);
}

struct store *store_open(bsb_engine *engine, enum store_mode mode, const struct span *parent)
{
    struct wait wait = engine_wait(engine);
    struct stamp too_short = {0};
    bool fenced = false;
    enum journal_state undone = JOURNAL_NONE;
    for (struct store *store; (store = lock_store(engine, mode, parent));) {
        bool ok = open_pager(store);
        bool fences = ok && claim_needs_fence(store->hold.file.claim);
        ok = ok &&
             (fences ? recovery_replace(&store->hold, store->pager) : open_content(store, mode));
        if (ok && !fences) {
            if (fenced)
                finish_fence(store, undone);
            return store;
        }
        if (ok) {
            fenced = true;
            undone = store->journal;
        }
        bool at_once = ok || may_be_longer(store, &too_short);
        bool later = !at_once && changed_while_opening(store);
        release(store, ok, false);
        if (!at_once && !(later && wait_pause(&wait, "a program that keeps changing it")))
            break;
    }
    return NULL;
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
    pager_suspect_length(store->pager);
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
