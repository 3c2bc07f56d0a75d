/* 1. A handle's store is opened, closed or replaced only with its gate held exclusively.
 * 2. A promotion holds the reader's gate that way, and closes the reader's store before it asks for
 *    the write lock. So two readers that both promote wait for nothing that the other holds.
 * 3. A handle's memory lasts until the last context lets go of it. */
#include "scope/handle.h"

#include "base/pool.h"

bsb_handle *handle_resolve(const bsb_engine *engine, bsb_handle *explicit_handle)
{
    if (!explicit_handle) {
        const struct frame *frame = frame_find(engine);
        return frame ? frame->handle : NULL;
    }
    /* While a read handle is promoted, the write handle stands in for it. */
    for (const struct frame *frame = frame_innermost(); frame; frame = frame->outer)
        if (frame->handle && frame->handle->promoted_from == explicit_handle)
            return frame->handle;
    return explicit_handle;
}

bool handle_is_inherited(const bsb_handle *handle)
{
    return handle->fork_generation != fork_generation();
}

static bool refuse_inherited(void)
{
    return fail(BSB_EINVAL, "the scope belongs to the process that this one was forked from; "
                            "begin a scope in this one, or fork outside any scope");
}

bool handle_is_entered(const bsb_handle *handle)
{
    for (const struct frame *frame = frame_innermost(); frame; frame = frame->outer)
        if (frame->kind == FRAME_CALL && frame->handle == handle)
            return true;
    return false;
}

bool engine_check_no_scope(const bsb_engine *engine, const char *action)
{
    return !handle_resolve(engine, NULL) || fail(BSB_EINVAL, "cannot %s inside a scope", action);
}

static bool enter_gate(bsb_handle *handle, bool exclusive)
{
    if (handle_is_inherited(handle))
        return refuse_inherited();
    /* A write handle's gate is held only for calls, and those end. A promoted scope may not. */
    struct wait wait = engine_wait(handle->engine);
    if (!gate_enter(&handle->calls, exclusive, handle->writes ? NULL : &wait))
        return false;
    if (!handle->closed)
        return true;
    gate_leave(&handle->calls);
    return fail(BSB_EINVAL, "the scope of this context has ended");
}

bool handle_enter(bsb_handle *handle)
{
    while (enter_gate(handle, handle->writes)) {
        if (handle->store)
            return true;
        gate_leave(&handle->calls);
        if (!enter_gate(handle, true))
            break;
        if (!handle->store)
            handle->store = store_open(handle->engine, STORE_READ, &handle->span);
        bool open = handle->store != NULL;
        gate_leave(&handle->calls);
        if (!open)
            break;
    }
    return false;
}

void handle_leave(bsb_handle *handle)
{
    gate_leave(&handle->calls);
}

static bool suspend(bsb_handle *reader, unsigned flags)
{
    if (!engine_check_writable(reader->engine))
        return false;
    if (!(flags & BSB_PROMOTE_FROM_READ))
        engine_warn(reader->engine, BSB_WARN_PROMOTED_HANDLE,
                    "a write inside a read scope reopens the file; use a write scope, or say "
                    "promote_from_read");
    if (!enter_gate(reader, true))
        return false;
    if (reader->store)
        store_close(reader->store, false);
    reader->store = NULL;
    return true;
}

bsb_handle *handle_open(bsb_engine *engine, bool writes, bsb_handle *reader, unsigned flags,
                        const struct span *parent)
{
    bsb_handle *handle = pool_new(NULL, bsb_handle);
    if (handle && (!reader || suspend(reader, flags))) {
        *handle = (bsb_handle){.engine = engine,
                               .writes = writes,
                               .promoted_from = reader,
                               .fork_generation = fork_generation(),
                               .references = 1};
        gate_init(&handle->calls);
        handle->store = store_open(engine, writes ? STORE_WRITE : STORE_READ, parent);
        if (handle->store)
            return handle;
        if (reader)
            gate_leave(&reader->calls);
    }
    pool_free(handle);
    return NULL;
}

bsb_handle *handle_borrow(bsb_engine *engine, const struct span *parent)
{
    bsb_handle *handle = pool_new(NULL, bsb_handle);
    struct store *store = handle ? store_open(engine, STORE_BORROW, parent) : NULL;
    if (!store) {
        pool_free(handle);
        return NULL;
    }
    *handle = (bsb_handle){
        .engine = engine, .store = store, .fork_generation = fork_generation(), .references = 1};
    gate_init(&handle->calls);
    return handle;
}

bool handle_close(bsb_handle *handle, bool commit)
{
    /* Its gate may be held by a thread that only the parent has, so its memory stays. */
    if (handle_is_inherited(handle))
        return !commit || !handle->writes || refuse_inherited();
    gate_enter(&handle->calls, true, NULL);
    bool ok = !handle->store || store_close(handle->store, commit);
    handle->store = NULL;
    handle->closed = true;
    gate_leave(&handle->calls);
    if (handle->promoted_from)
        gate_leave(&handle->promoted_from->calls);
    span_end(&handle->span, ok);
    handle_release(handle);
    return ok;
}

void handle_release(bsb_handle *handle)
{
    if (!handle || --handle->references > 0)
        return;
    gate_destroy(&handle->calls);
    pool_free(handle);
}

bool bsb_handle_is_wanted(bsb_handle *handle)
{
    if (!handle || handle->writes || !handle_enter(handle))
        return false;
    struct error before = *error_current();
    bool wanted = gate_has_queue(&handle->engine->gate) ||
                  file_lock_is_wanted(&handle->store->hold.file) ||
                  !pager_is_current(handle->store->pager);
    *error_current() = before;
    handle_leave(handle);
    return wanted;
}
