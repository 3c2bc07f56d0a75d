#include "base/map.h"

#include "base/hash.h"
#include "base/pool.h"

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, out) ((out) = (unsigned)hash_bytes(0, key, length))
#define uthash_malloc(size) pool_raw(map, 1, size)
#define uthash_free(memory, size) pool_free(memory)
#include <uthash.h>

/* An entry follows its value in one block, and the key follows the entry. */
struct entry {
    UT_hash_handle hh;
    char key[];
};

struct map {
    struct entry *entries;
    size_t value_size;
};

static void *value_of(const struct map *map, struct entry *entry)
{
    return entry ? (char *)entry - map->value_size : NULL;
}

static struct entry *entry_of(const struct map *map, const void *value)
{
    return (struct entry *)((char *)value + map->value_size);
}

struct map *map_new(void *owner, size_t value_size)
{
    struct map *map = pool_new(owner, struct map);
    if (map)
        map->value_size = (value_size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    return map;
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->entries);
}

void *map_find(const struct map *map, const void *key, size_t length)
{
    struct entry *entry;
    HASH_FIND(hh, map->entries, key, length, entry);
    return value_of(map, entry);
}

void *map_require(struct map *map, const void *key, size_t length)
{
    void *value = map_find(map, key, length);
    if (value)
        return value;
    value = pool_array(map, 1, map->value_size + sizeof(struct entry) + length + 1);
    if (!value)
        return NULL;
    struct entry *entry = entry_of(map, value);
    memcpy(entry->key, key, length);
    HASH_ADD_KEYPTR(hh, map->entries, entry->key, length, entry);
    if (entry->hh.tbl)
        return value;
    pool_free(value);
    return NULL;
}

void map_remove(struct map *map, void *value)
{
    if (!value)
        return;
    struct entry *entry = entry_of(map, value);
    HASH_DEL(map->entries, entry);
    pool_free(value);
}

void map_clear(struct map *map)
{
    while (map->entries)
        map_remove(map, value_of(map, map->entries));
}

void *map_next(const struct map *map, const void *value)
{
    return value_of(map, value ? entry_of(map, value)->hh.next : map->entries);
}

const char *map_key(const struct map *map, const void *value)
{
    return entry_of(map, value)->key;
}
