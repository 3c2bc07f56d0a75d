/* A one-dimensional dataset of a results file, described so that it can be read without HDF5. */
#pragma once

#include "h5/state.h"
#include "results/arena.h"

/* Of int64_t or of double. */
struct array {
    uint64_t count;
    double rounding; /* the share by which the stored type can have changed a real number */
    uint64_t chunk_items;
    const uint64_t *chunks; /* where each lies in the file */
    const uint64_t *values; /* in their place, if HDF5 had to unpack or to convert them */
};

/* A dataset whose values lie in this file. Negative on failure. */
hid_t array_open(const struct h5 *h5, hid_t parent, const char *path, uint64_t *count);

/* `type` is H5T_NATIVE_INT64 or H5T_NATIVE_DOUBLE. */
bool array_describe(struct arena *arena, struct h5 *h5, hid_t parent, const char *path, hid_t type,
                    struct array *array);

/* The array must have these items. */
bool array_read(const struct array *array, int fd, uint64_t first, size_t count, void *items);
