#include "scope/call.h"

#include "h5/table.h"

enum {
    MAX_PLANS = 1024,
    MAX_TABLES = 1 << 17,
    WRITE_FLAGS = BSB_PROMOTE_FROM_READ | BSB_OVERWRITE | BSB_FORCE | BSB_ALONE | BSB_META_LATER |
                  BSB_AS_STORED | BSB_FILL_IN,
};

static bool resolve(struct call *call)
{
    bsb_engine *engine = call->engine;
    if (call->handle && call->handle->engine != engine)
        return fail(BSB_EINVAL, "the handle belongs to another engine");
    bsb_handle *found = handle_resolve(engine, call->handle);
    bool nested = found && !handle_is_inherited(found) && handle_is_entered(found);
    if (nested && call->writes)
        return fail(BSB_EINVAL, "cannot write from inside a callback");

    bool serves = found && (found->writes || !call->writes);
    call->entered = found && !nested && serves;
    if (call->entered && !handle_enter(found))
        return call->entered = false;
    span_start(&call->span, &engine->tracer, found ? &found->span : NULL, "hdf5.",
               call->name + strlen("bsb_"));
    span_text(&call->span, "hdf5.mode", call->writes ? "a" : "r");
    call->handle =
        serves ? found : handle_open(engine, call->writes, found, call->flags, &call->span);
    call->owns_handle = !serves && call->handle;
    return call->handle != NULL;
}

static bool begin(struct call *call)
{
    if (!given(call->engine, "the engine") ||
        (call->needs_slot && !given(call->slot, "the result pointer")))
        return false;
    call->engine->counters[BSB_COUNT_CALLS]++;
    call->scratch = pool_raw(NULL, 0, 1);
    if (!call->scratch || !resolve(call))
        return false;
    call->store = call->handle->store;
    call->h5 = &call->store->h5;
    call->catalog = call->store->catalog;
    call->frame =
        (struct frame){.kind = FRAME_CALL, .engine = call->engine, .handle = call->handle};
    frame_push(&call->frame);
    if (call->writes) {
        call->handle->written = true;
        pager_suspect_length(call->store->pager);
    }
    h5_enter();
    call->catalog->calls++;
    return store_check_doom(call->store);
}

bool call_read(struct call *call)
{
    return begin(call);
}

bool flags_check(unsigned flags)
{
    unsigned unknown = flags & ~(unsigned)WRITE_FLAGS;
    return !unknown || fail(BSB_EINVAL, "unknown flags 0x%x", unknown);
}

bool call_write(struct call *call, unsigned flags)
{
    call->writes = true;
    call->flags = flags;
    return flags_check(flags) && begin(call);
}

void call_subject(struct call *call, const char *path)
{
    if (!call->traced_path)
        span_text(&call->span, "hdf5.path", path);
    call->traced_path = true;
}

static void trim_catalog(const struct call *call)
{
    struct catalog *catalog = call->catalog;
    if (--catalog->calls > 0)
        return;
    struct map *cells = catalog->sections[CATALOG_CELL_PLANS];
    struct map *connections = catalog->sections[CATALOG_CONNECTION_PLANS];
    if (call->changes_cells || map_count(cells) > MAX_PLANS)
        map_clear(cells);
    if (call->changing)
        map_clear(catalog->sections[CATALOG_FACTS]);
    if (call->changing || map_count(connections) > MAX_PLANS)
        map_clear(connections);
    catalog_trim_cache(catalog, call->changing);
    if (map_count(catalog->tables) > MAX_TABLES)
        tables_forget(call->h5);
}

static bool leave_store(struct call *call, bool ok)
{
    struct store *store = call->store;
    trim_catalog(call);
    bool sound = store->doom.status != BSB_OK || pager_is_sound(store->pager);
    h5_leave();
    frame_remove(&call->frame);
    if (call->changing)
        store->changed = true;
    if (h5_is_writable(call->h5) && (!sound || (call->changing && !ok)))
        store_doom(store);
    return ok && sound;
}

bsb_status call_end(struct call *call, bool ok)
{
    if (call->store)
        ok = leave_store(call, ok);
    if (call->entered)
        handle_leave(call->handle);
    if (call->owns_handle)
        ok = handle_close(call->handle, ok) && ok;
    if (call->slot) {
        void *result = ok ? pool_move(NULL, call->result) : NULL;
        memcpy(call->slot, &result, sizeof result);
    }
    pool_free(call->scratch);
    call_subject(call, "/");
    if (call->writes)
        span_integer(&call->span, "hdf5.rows_added", ok ? (int64_t)call->rows_added : 0);
    span_end(&call->span, ok);
    return engine_report(call->engine, ok);
}
