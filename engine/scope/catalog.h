/* What the resources have learned about one state of the file, and what a writer has yet to store.
 * The HDF5 mutex guards it. */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <stdint.h>

struct call;
typedef bool catalog_flush_fn(struct call *call, void *item);

enum catalog_section {
    CATALOG_OBJECTS, /* by HDF5 path; these stay for as long as a writer's catalog does */
    CATALOG_CELL_PLANS,
    CATALOG_CONNECTION_PLANS,
    CATALOG_SECTIONS
};

struct catalog {
    uint64_t generation;
    unsigned calls; /* in flight; nothing is dropped for room while there are any */
    struct map *sections[CATALOG_SECTIONS];
    struct map *tables;
};

struct catalog *catalog_new(uint64_t generation);

void *catalog_find(const struct catalog *catalog, enum catalog_section section, const void *key,
                   size_t length);
/* Takes over `item`, a pool block, and returns it. If the key is taken meanwhile, it returns what
 * is there instead. NULL when out of memory. */
void *catalog_put(struct catalog *catalog, enum catalog_section section, const void *key,
                  size_t length, void *item);

static inline void *catalog_object(const struct catalog *catalog, const char *path)
{
    return catalog_find(catalog, CATALOG_OBJECTS, path, strlen(path));
}

/* Has `flush` called for an object at the commit. */
void catalog_mark(struct catalog *catalog, const char *path, catalog_flush_fn *flush);
bool catalog_is_marked(const struct catalog *catalog, const char *path);
bool catalog_flush(struct catalog *catalog, struct call *call);

void catalog_drop(struct catalog *catalog, const char *path);
void catalog_drop_below(struct catalog *catalog, const char *path);
