/* What the resources have learned about one state of the file, and what a writer has yet to store.
 * The HDF5 mutex guards it. */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct call;
typedef bool catalog_flush_fn(struct call *call, void *item);

enum catalog_section {
    CATALOG_OBJECTS, /* by HDF5 path; these stay for as long as a writer's catalog does */
    CATALOG_FACTS,   /* these go at any change, but not at its commit */
    CATALOG_CELL_PLANS,
    CATALOG_CONNECTION_PLANS,
    CATALOG_CACHE, /* rows and what is worked out from them; see catalog_cache */
    CATALOG_SECTIONS
};

struct catalog {
    uint64_t generation;
    unsigned calls; /* in flight; nothing is dropped for room while there are any */
    struct map *sections[CATALOG_SECTIONS];
    struct map *marks; /* of the objects to flush, by path */
    struct map *tables, *targets;
    size_t cached_bytes, fresh_bytes; /* all; since the last trim */
};

/* A pool block. */
struct catalog *catalog_new(uint64_t generation);

void *catalog_find(const struct catalog *catalog, enum catalog_section section, const void *key,
                   size_t length);
/* Takes over `item`, a pool block, and returns it. If the key is taken meanwhile, it returns what
 * is there instead. NULL when out of memory. */
void *catalog_put(struct catalog *catalog, enum catalog_section section, const void *key,
                  size_t length, void *item);

/* The key for a part of something else in the catalog. No name begins as it does. */
struct cache_key {
    uintptr_t zero;
    const void *object;
    uint64_t part;
};

/* catalog_put for what takes room. It stays until the call ends, and longer if it is small. */
void *catalog_cache(struct catalog *catalog, const void *key, size_t length, void *item,
                    size_t bytes);
/* Between calls: drops the oldest items beyond 64 MiB, but none from the latest call that added
 * any. After a change of the file it drops all. */
void catalog_trim_cache(struct catalog *catalog, bool changed);

static inline void *catalog_object(const struct catalog *catalog, const char *path)
{
    return catalog_find(catalog, CATALOG_OBJECTS, path, strlen(path));
}

/* Has `flush` called for an object at the commit. */
bool catalog_mark(struct catalog *catalog, const char *path, catalog_flush_fn *flush);
bool catalog_is_marked(const struct catalog *catalog, const char *path);
bool catalog_flush(struct catalog *catalog, struct call *call);

/* As it passes to a writer, or on from one that has committed. Plans and cached rows go. */
void catalog_hand_over(struct catalog *catalog, uint64_t generation);

void catalog_drop(struct catalog *catalog, const char *path);
void catalog_drop_below(struct catalog *catalog, const char *path);
