/* One public resource call. This is where the handle discipline lives, so that each reads as
 *
 *     struct call call = CALL(engine, handle);
 *     return call_end(&call, call_read(&call) && its_own_job(&call));
 *
 * The job runs with a handle, inside the HDF5 mutex. */
#pragma once

#include "base/pool.h"
#include "scope/call_state.h"
#include "scope/handle.h"

#define CALL(the_engine, the_handle)                                                               \
    ((struct call){.engine = (the_engine), .handle = (the_handle), .name = __func__})
#define CALL_FOR(the_engine, the_handle, result)                                                   \
    ((struct call){.engine = (the_engine),                                                         \
                   .handle = (the_handle),                                                         \
                   .name = __func__,                                                               \
                   .slot = (result),                                                               \
                   .needs_slot = true})

bool call_read(struct call *call);
bool call_write(struct call *call, unsigned flags);
bsb_status call_end(struct call *call, bool ok);

/* For a public function with flags that makes no call_write. */
bool flags_check(unsigned flags);

/* The zeroed result, which goes to the caller if the call succeeds. It can own more memory. */
#define call_result(call, type) ((type *)((call)->result = pool_new((call)->scratch, type)))

static inline bool call_give(struct call *call, void *result)
{
    call->result = result;
    return result != NULL;
}

/* Text that lasts until the call ends. */
#define call_format(call, ...) pool_format((call)->scratch, __VA_ARGS__)

/* Names the object that the call is about, for its span. The first one counts. */
void call_subject(struct call *call, const char *path);
