/* Describes small groups, and direct or compressed tables, from their bytes in the file.
 *
 * Opening a dataset costs HDF5 more than reading thousands of its rows, and a network has thousands
 * of small datasets. A header with a checksum is decoded here alone. An older one, as BSB writes
 * them, is first found and verified by HDF5.
 *
 * Each function gives up at anything unusual, and at what a writer has had HDF5 change. It records
 * no cause: the caller then asks HDF5. */
#pragma once

#include "h5/header.h"
#include "h5/table.h"

/* Describes the table at its path anew, or leaves it as it was. */
bool table_peek(struct h5 *h5, struct table *table);

/* A group with few links and attributes. It is valid until the next peek. */
struct small_group;
const struct small_group *group_peek(struct h5 *h5, const char *path);

size_t small_group_link_count(const struct small_group *group);
bool small_group_has_attribute(const struct small_group *group, const char *name);
/* The bytes of an attribute of int16 or int64, by `size`. They are not aligned. */
const void *small_group_integers(const struct small_group *group, const char *name, size_t size,
                                 size_t *count);

struct footprint {
    uint64_t metadata, data, padding;
};

/* The room that a group takes with its members, if those are tables and empty groups. */
bool group_peek_footprint(struct h5 *h5, const char *path, struct footprint *footprint);

/* ---- For amend.c ---- */

/* Where a growable table's header has its number of rows, and the address of its index. */
struct table_places {
    const unsigned char *rows;
    uint64_t index;
};

/* False unless the header and the index agree with the table. */
bool table_find_places(const struct h5 *h5, const struct header *header, const struct table *table,
                       struct table_places *places);

struct peeked_attribute {
    struct cursor name, type, space, values;
};

bool attribute_decode(struct cursor body, struct peeked_attribute *attribute);
/* Whether an info message says that the links or attributes lie in the header, not in a heap. */
bool info_has_no_heap(struct cursor info);
