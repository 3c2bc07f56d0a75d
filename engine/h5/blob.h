/* A scalar fixed-length string dataset as a range of bytes. */
#pragma once

#include "h5/state.h"

/* HDF5 keeps the length in 32 bits, and numpy in an int. */
#define BLOB_MAX_BYTES ((uint64_t)INT32_MAX)

struct blob {
    uint64_t size;
    uint64_t address;
    const char *bytes; /* the content, where it does not lie in one piece in the file */
};

bool blob_describe(void *owner, struct h5 *h5, hid_t dataset, struct blob *blob);

/* On a file that is open for reading, this lets go of the HDF5 mutex meanwhile. */
bool blob_read(struct h5 *h5, const struct blob *blob, uint64_t offset, size_t size, void *bytes);

/* Makes room for `size` bytes, at least one, which the caller then gives to the pager. */
hid_t blob_create(struct h5 *h5, const char *path, uint64_t size, struct blob *blob);

/* Comes just before the link at `path` is removed, if there is one. */
bool blob_erase(struct h5 *h5, const char *path);
