#include "scope/catalog.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/table.h"

struct entry {
    void *item;
    size_t bytes; /* in the cache */
};

enum { MAX_CACHED_BYTES = 64 << 20, ENTRY_BYTES = 256 };
/* A program that commits for days would otherwise keep every object that it has met. */
enum { MAX_HANDED_OVER = 2048 };

struct catalog *catalog_new(uint64_t generation)
{
    struct catalog *catalog = pool_new(NULL, struct catalog);
    bool ok = catalog && (catalog->tables = map_new(catalog, sizeof(struct table))) &&
              (catalog->targets = map_new(catalog, sizeof(uint64_t))) &&
              (catalog->marks = map_new(catalog, sizeof(catalog_flush_fn *)));
    for (size_t i = 0; ok && i < CATALOG_SECTIONS; i++)
        ok = (catalog->sections[i] = map_new(catalog, sizeof(struct entry))) != NULL;
    if (!ok) {
        pool_free(catalog);
        return NULL;
    }
    catalog->generation = generation;
    return catalog;
}

void *catalog_find(const struct catalog *catalog, enum catalog_section section, const void *key,
                   size_t length)
{
    const struct entry *entry = map_find(catalog->sections[section], key, length);
    return entry ? entry->item : NULL;
}

void *catalog_put(struct catalog *catalog, enum catalog_section section, const void *key,
                  size_t length, void *item)
{
    struct entry *entry = map_require(catalog->sections[section], key, length);
    if (entry && !entry->item)
        entry->item = pool_move(entry, item);
    return entry ? entry->item : NULL;
}

void *catalog_cache(struct catalog *catalog, const void *key, size_t length, void *item,
                    size_t bytes)
{
    void *kept = catalog_put(catalog, CATALOG_CACHE, key, length, item);
    if (kept == item) {
        struct entry *entry = map_find(catalog->sections[CATALOG_CACHE], key, length);
        entry->bytes = bytes + ENTRY_BYTES;
        catalog->cached_bytes += entry->bytes;
        catalog->fresh_bytes += entry->bytes;
    }
    return kept;
}

void catalog_trim_cache(struct catalog *catalog, bool changed)
{
    struct map *cache = catalog->sections[CATALOG_CACHE];
    size_t limit = changed ? 0 : max_u64(MAX_CACHED_BYTES, catalog->fresh_bytes);
    while ((changed || catalog->fresh_bytes) && catalog->cached_bytes > limit) {
        struct entry *oldest = map_next(cache, NULL);
        catalog->cached_bytes -= oldest->bytes;
        map_remove(cache, oldest);
    }
    catalog->fresh_bytes = 0;
}

bool catalog_mark(struct catalog *catalog, const char *path, catalog_flush_fn *flush)
{
    catalog_flush_fn **mark = map_require_text(catalog->marks, path);
    return mark && (*mark = flush);
}

bool catalog_is_marked(const struct catalog *catalog, const char *path)
{
    return map_find_text(catalog->marks, path) != NULL;
}

bool catalog_flush(struct catalog *catalog, struct call *call)
{
    map_each (catalog_flush_fn *, flush, catalog->marks)
        if (!(*flush)(call, catalog_object(catalog, map_key(catalog->marks, flush))))
            return false;
    map_clear(catalog->marks);
    return true;
}

void catalog_hand_over(struct catalog *catalog, uint64_t generation)
{
    if (map_count(catalog->sections[CATALOG_OBJECTS]) > MAX_HANDED_OVER)
        map_clear(catalog->sections[CATALOG_OBJECTS]);
    for (size_t i = CATALOG_CELL_PLANS; i < CATALOG_SECTIONS; i++)
        map_clear(catalog->sections[i]);
    catalog->cached_bytes = catalog->fresh_bytes = 0;
    catalog->generation = generation;
}

void catalog_drop(struct catalog *catalog, const char *path)
{
    struct map *objects = catalog->sections[CATALOG_OBJECTS];
    map_remove(catalog->marks, map_find_text(catalog->marks, path));
    map_remove(objects, map_find_text(objects, path));
}

void catalog_drop_below(struct catalog *catalog, const char *path)
{
    struct map *objects = catalog->sections[CATALOG_OBJECTS];
    size_t length = strlen(path);
    for (void *entry = map_next(objects, NULL), *next; entry; entry = next) {
        const char *key = map_key(objects, entry);
        next = map_next(objects, entry);
        if (strncmp(key, path, length) == 0 && key[length] == '/')
            catalog_drop(catalog, key);
    }
}
