/* Handles, and how a call finds its own. */
#pragma once

#include "scope/frame.h"
#include "scope/store.h"

struct bsb_handle {
    bsb_engine *engine;
    bool writes;
    bool detached;       /* from bsb_handle_open */
    struct gate calls;   /* shared by reads of a read handle, otherwise exclusive */
    struct store *store; /* NULL between a promotion and the next read */
    bsb_handle *promoted_from;
    bool written, closed;
    unsigned fork_generation;
    atomic_uint references;
    struct span span; /* of the scope; off in the handle of a single call */
};

/* The first two steps of the handle discipline. NULL if neither gives a handle. */
bsb_handle *handle_resolve(const bsb_engine *engine, bsb_handle *explicit_handle);
/* Whether it was opened by a process from which this one is forked. Such a one can only be closed.
 */
bool handle_is_inherited(const bsb_handle *handle);
/* Whether this thread is inside a call on the handle, and so is running a callback. */
bool handle_is_entered(const bsb_handle *handle);
bool engine_check_no_scope(const bsb_engine *engine, const char *action);

/* Locks and opens. A `reader` is promoted: it gives up its lock until the new handle closes. */
bsb_handle *handle_open(bsb_engine *engine, bool writes, bsb_handle *reader, unsigned flags,
                        const struct span *parent);
/* A read handle that takes no lock, because rank 0 holds one for it. */
bsb_handle *handle_borrow(bsb_engine *engine, const struct span *parent);
/* Waits for calls in progress. Only a commit can fail. */
bool handle_close(bsb_handle *handle, bool commit);
void handle_release(bsb_handle *handle);

/* Gets through the gate for one call, and reopens the file if a promotion has closed it. */
bool handle_enter(bsb_handle *handle);
void handle_leave(bsb_handle *handle);
