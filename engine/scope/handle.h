/* Handles, and the per-thread stack of frames that makes one of them ambient. */
#pragma once

#include "scope/store.h"

struct bsb_handle {
    bsb_engine *engine;
    bool writes;
    bool detached;       /* from bsb_handle_open */
    struct gate calls;   /* shared by reads of a read handle, otherwise exclusive */
    struct store *store; /* NULL between a promotion and the next read */
    bsb_handle *promoted_from;
    bool written, closed;
    atomic_uint references;
    struct span span; /* of the scope; off in the handle of a single call */
};

enum frame_kind {
    FRAME_SCOPE,  /* owns its handle */
    FRAME_NESTED, /* a scope that shares an outer handle */
    FRAME_CONTEXT,
    FRAME_CALL, /* is inside its handle's gate */
};

struct frame {
    struct frame *outer;
    enum frame_kind kind;
    bsb_engine *engine;
    bsb_handle *handle; /* NULL in a context that captured none */
    const bsb_context *context;
    bool writes; /* whether a nested scope asked to write */
};

void frame_push(struct frame *frame);
void frame_remove(const struct frame *frame);
/* The calling thread's innermost frame of this engine, or NULL. */
struct frame *frame_find(const bsb_engine *engine);

/* The first two steps of the handle discipline. NULL if neither gives a handle. */
bsb_handle *handle_resolve(const bsb_engine *engine, bsb_handle *explicit_handle);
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
