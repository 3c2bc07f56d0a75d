/* The per-thread stack of frames, which makes a handle ambient. */
#pragma once

#include "bsbstore.h"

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
/* The calling thread's innermost frame of any engine, or NULL. */
const struct frame *frame_innermost(void);
