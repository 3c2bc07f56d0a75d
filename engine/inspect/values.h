/* HDF5 values of any type as strict JSON. */
#pragma once

#include "base/pool.h"
#include "h5/library.h"

struct extent {
    bool null; /* no value at all, which is not the same as an empty list */
    int rank;
    hsize_t dims[H5S_MAX_RANK];
    uint64_t count; /* UINT64_MAX if it overflows */
};

bool extent_of(hid_t space, struct extent *extent);

struct rendering {
    struct text text;
    uint64_t heap_bytes; /* that the values take in the file's global heap */
};

/* What a value of this length takes in the global heap. */
uint64_t heap_size(uint64_t bytes);

/* Appends values [first, first + count) of nested lists, with the brackets and commas that go with
 * them. `values` begins at `first`, and `type` is one that H5Tget_native_type gave. */
void values_render(struct rendering *out, hid_t type, const struct extent *extent, uint64_t first,
                   uint64_t count, const void *values);

/* Appends an object's attributes as a JSON object, or only those that use the heap. */
bool attributes_render(struct rendering *out, hid_t object, bool only_variable);
