/* What a resource works with. A public call makes one with call.h, and a store makes one for the
 * work of its commit. */
#pragma once

#include "scope/frame.h"
#include "trace/span.h"

struct call {
    bsb_engine *engine;
    bsb_handle *handle;
    const char *name;
    void *slot; /* where the caller wants a pointer to the result */
    bool needs_slot;
    unsigned flags;

    /* For the job. */
    struct store *store;
    struct h5 *h5;
    struct catalog *catalog;
    void *scratch; /* owns memory until the call ends */
    void *result;
    bool changing; /* from here on a failure dooms the scope */
    bool changes_cells;
    uint64_t rows_added;

    bool writes, owns_handle, entered, traced_path;
    struct frame frame;
    struct span span;
};
