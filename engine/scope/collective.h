/* The library's own use of bsb_on_main. */
#pragma once

#include "scope/engine.h"

/* Whether a call with these flags has to involve all ranks. */
static inline bool is_collective(const bsb_engine *engine, unsigned flags)
{
    return engine && engine->ranks && !(flags & BSB_ALONE);
}

/* Collective. Fails on all ranks if one is not `ready`, has passed a handle, or is in a scope. */
bool collective_begin(bsb_engine *engine, const bsb_handle *handle, bool ready);

/* bsb_on_main_until for a call that takes a handle. `seen` may be NULL. */
bsb_status collective_run(bsb_engine *engine, const bsb_handle *handle, bsb_task *task,
                          bsb_condition *seen, void *user, void *result, size_t result_size);
