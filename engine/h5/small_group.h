/* Groups of which a network has thousands, one for each chunk. Opening one costs HDF5 more than
 * reading thousands of rows. So these calls use the group's header if that is ours, and has all its
 * links and attributes. Otherwise they ask HDF5. Paths are absolute. */
#pragma once

#include "h5/state.h"
#include "header/group.h"

bool small_group_exists(struct h5 *h5, const char *path);

/* Begins as {h5, path}. It has HDF5 open the group at most once. */
struct group_reader {
    struct h5 *h5;
    const char *path;
    hid_t id;
};

void group_reader_close(struct group_reader *reader);
#define GROUP_READER_AUTO __attribute__((cleanup(group_reader_close)))

/* As attribute_integer, attribute_numbers and attribute_names. */
bool group_read_integer(struct group_reader *reader, const char *name, int64_t *value);
bool group_read_int16s(void *owner, struct group_reader *reader, const char *name, int16_t **values,
                       size_t *count);
bool group_read_names(void *owner, struct group_reader *reader, const char *name, bsb_names *names);

/* As collection_list, for a collection of datasets. */
bool small_group_list(void *owner, struct h5 *h5, const char *path, bsb_names *names);

bool small_group_set_integers(struct h5 *h5, const char *path, const struct integers *attributes,
                              size_t count);

/* ---- For the tables ---- */

/* The group at the first `length` bytes of the path, or NULL with no error. It is valid until the
 * next call into h5. */
const struct group_header *small_group_decode(struct h5 *h5, const char *path, size_t length);
