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

/* Collective. Fails unless all ranks have the same bytes. `what` fits "rank 1 has ... than rank 0".
 */
bool collective_check_same(bsb_engine *engine, const void *bytes, size_t size, const char *what);

/* bsb_on_main_until for a call that takes a handle. `seen` may be NULL. The first two arguments
 * make the name of the call, without its "bsb_". */
bsb_status collective_run_as(const char *prefix, const char *name, bsb_engine *engine,
                             const bsb_handle *handle, bsb_task *task, bsb_condition *seen,
                             void *user, void *result, size_t result_size);
/* The same, named after the public function that uses it. */
#define collective_run(...) collective_run_as("", &__func__[sizeof "bsb"], __VA_ARGS__)
