#include "scope/frame.h"

static _Thread_local struct frame *innermost;

void frame_push(struct frame *frame)
{
    frame->outer = innermost;
    innermost = frame;
}

void frame_remove(const struct frame *frame)
{
    struct frame **link = &innermost;
    while (*link != frame)
        link = &(*link)->outer;
    *link = frame->outer;
}

struct frame *frame_find(const bsb_engine *engine)
{
    struct frame *frame = innermost;
    while (frame && frame->engine != engine)
        frame = frame->outer;
    return frame;
}

const struct frame *frame_innermost(void)
{
    return innermost;
}
