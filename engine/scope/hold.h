/* The three locks, in their order: threads, ranks, the file. */
#pragma once

#include "lock/file_lock.h"
#include "scope/engine.h"

struct hold {
    bsb_engine *engine;
    const char *path;
    bool exclusive;
    bool borrowed;
    uint64_t ticket; /* of the rank lock */
    struct file_lock file;
    int64_t waited_ns;
    struct span span;
};

/* All or nothing. */
bool hold_take(struct hold *hold, bsb_engine *engine, bool exclusive, const struct span *parent);
/* Only opens the file, for reading under the locks that rank 0 holds. */
bool hold_borrow(struct hold *hold, bsb_engine *engine);
void hold_release(struct hold *hold);
