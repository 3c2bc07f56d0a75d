/* The public ways to hold a handle across calls: scopes, detached handles and contexts. */
#include "base/pool.h"
#include "scope/call.h"

struct bsb_context {
    bsb_engine *engine;
    bsb_handle *handle;
};

static bsb_handle *open_traced(bsb_engine *engine, bool writes, bsb_handle *reader, unsigned flags)
{
    struct span span;
    span_start(&span, &engine->tracer, reader ? &reader->span : NULL, "hdf5.",
               writes ? "scope_write" : "scope_read");
    span_text(&span, "hdf5.mode", writes ? "a" : "r");
    bsb_handle *handle = handle_open(engine, writes, reader, flags, &span);
    if (handle)
        handle->span = span;
    else
        span_end(&span, false);
    return handle;
}

static bool close_scope(bsb_handle *handle, bool commit)
{
    if (handle_is_inherited(handle))
        return handle_close(handle, commit);
    gate_enter(&handle->calls, true, NULL);
    bool unused = commit && handle->writes && !handle->written;
    gate_leave(&handle->calls);
    if (unused)
        engine_warn(handle->engine, BSB_WARN_UNUSED_WRITE_SCOPE,
                    "a write scope wrote nothing; a read scope would have let other readers in");
    return handle_close(handle, commit);
}

static bool begin(bsb_engine *engine, bool writes, unsigned flags, bsb_handle **result)
{
    if (result)
        *result = NULL;
    if (!given(engine, "the engine") || !flags_check(flags))
        return false;
    bsb_handle *outer = handle_resolve(engine, NULL);
    if (outer && handle_is_inherited(outer))
        outer = NULL;
    if (writes && outer && handle_is_entered(outer))
        return fail(BSB_EINVAL, "cannot write from inside a callback");
    struct frame *frame = pool_new(NULL, struct frame);
    if (!frame)
        return false;
    bool shares = outer && (outer->writes || !writes);
    *frame = (struct frame){.kind = shares ? FRAME_NESTED : FRAME_SCOPE,
                            .engine = engine,
                            .handle = shares ? outer : open_traced(engine, writes, outer, flags),
                            .writes = writes};
    if (!frame->handle) {
        pool_free(frame);
        return false;
    }
    frame_push(frame);
    if (result)
        *result = frame->handle;
    return true;
}

static bool end(bsb_engine *engine, bool commit)
{
    if (!given(engine, "the engine"))
        return false;
    struct frame *found = frame_find(engine);
    if (!found || (found->kind != FRAME_SCOPE && found->kind != FRAME_NESTED))
        return fail(BSB_EINVAL, "this thread has no scope to end");
    POOL_AUTO struct frame *frame = found;
    frame_remove(frame);
    if (frame->kind == FRAME_SCOPE)
        return close_scope(frame->handle, commit);
    if (!frame->writes)
        return true;
    if (!handle_enter(frame->handle))
        return false;
    if (!commit) {
        error_set(BSB_EABORTED, "a scope inside it was aborted");
        store_doom(frame->handle->store);
    }
    bool ok = !commit || store_check_doom(frame->handle->store);
    handle_leave(frame->handle);
    return ok;
}

bsb_status bsb_scope_read(bsb_engine *engine, bsb_handle **handle)
{
    return engine_report(engine, begin(engine, false, 0, handle));
}

bsb_status bsb_scope_write(bsb_engine *engine, unsigned flags, bsb_handle **handle)
{
    return engine_report(engine, begin(engine, true, flags, handle));
}

bsb_status bsb_scope_end(bsb_engine *engine)
{
    return engine_report(engine, end(engine, true));
}

bsb_status bsb_scope_abort(bsb_engine *engine)
{
    struct error cause = *error_current();
    if (!end(engine, false))
        return engine_report(engine, false);
    /* The caller usually aborts because of a failure, and has yet to report it. */
    *error_current() = cause;
    return BSB_OK;
}

bsb_status bsb_handle_open(bsb_engine *engine, bsb_mode mode, bsb_handle **handle)
{
    if (!given(handle, "the handle pointer"))
        return engine_report(engine, false);
    bool ready = given(engine, "the engine") && (mode == BSB_READ || mode == BSB_WRITE ||
                                                 fail(BSB_EINVAL, "there is no mode %d", mode));
    *handle = ready ? open_traced(engine, mode == BSB_WRITE, NULL, 0) : NULL;
    if (*handle)
        (*handle)->detached = true;
    return engine_report(engine, *handle);
}

bsb_status bsb_handle_close(bsb_handle *handle)
{
    if (!handle)
        return BSB_OK;
    const bsb_engine *engine = handle->engine;
    return engine_report(engine, handle->detached
                                     ? close_scope(handle, true)
                                     : fail(BSB_EINVAL, "this handle ends with its scope"));
}

void bsb_handle_abort(bsb_handle *handle)
{
    if (handle && handle->detached)
        close_scope(handle, false);
}

bsb_status bsb_context_capture(bsb_engine *engine, bsb_context **context)
{
    if (!given(context, "the context pointer"))
        return engine_report(engine, false);
    *context = given(engine, "the engine") ? pool_new(NULL, bsb_context) : NULL;
    if (!*context)
        return engine_report(engine, false);
    **context = (bsb_context){engine, handle_resolve(engine, NULL)};
    if ((*context)->handle)
        (*context)->handle->references++;
    return BSB_OK;
}

bsb_status bsb_context_attach(bsb_context *context)
{
    struct frame *frame = given(context, "the context") ? pool_new(NULL, struct frame) : NULL;
    if (!frame)
        return error_report(false, NULL);
    *frame = (struct frame){.kind = FRAME_CONTEXT,
                            .engine = context->engine,
                            .handle = context->handle,
                            .context = context};
    frame_push(frame);
    return BSB_OK;
}

bsb_status bsb_context_detach(bsb_context *context)
{
    if (!given(context, "the context"))
        return error_report(false, NULL);
    struct frame *frame = frame_find(context->engine);
    if (!frame || frame->context != context)
        return engine_report(context->engine,
                             fail(BSB_EINVAL, "the context is not attached, or a scope is open"));
    frame_remove(frame);
    pool_free(frame);
    return BSB_OK;
}

void bsb_context_release(bsb_context *context)
{
    if (context)
        handle_release(context->handle);
    pool_free(context);
}
