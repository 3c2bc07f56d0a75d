#include "base/map.h"

#include "base/hash.h"
#include "base/pool.h"

#include <sys/queue.h>

enum { FIRST_BUCKETS = 8 };

/* An entry follows its value in one block, and the key follows the entry. */
struct entry {
    TAILQ_ENTRY(entry) order;
    LIST_ENTRY(entry) bucket;
    uint64_t hash;
    size_t length;
    char key[];
};

LIST_HEAD(bucket, entry);

struct map {
    TAILQ_HEAD(, entry) entries;
    struct bucket *buckets;
    size_t bucket_count; /* a power of two, and no less than `count` */
    size_t count;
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

static struct bucket *bucket_of(const struct map *map, uint64_t hash)
{
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static bool make_room(struct map *map)
{
    if (map->count < map->bucket_count)
        return true;
    size_t count = map->bucket_count ? 2 * map->bucket_count : FIRST_BUCKETS;
    struct bucket *buckets = pool_array(map, count, sizeof *buckets);
    if (!buckets)
        return false;
    pool_free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
    for (struct entry *entry = TAILQ_FIRST(&map->entries); entry; entry = TAILQ_NEXT(entry, order))
        LIST_INSERT_HEAD(bucket_of(map, entry->hash), entry, bucket);
    return true;
}

struct map *map_new(void *owner, size_t value_size)
{
    struct map *map = pool_new(owner, struct map);
    if (!map)
        return NULL;
    TAILQ_INIT(&map->entries);
    map->value_size = (value_size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    return map;
}

size_t map_count(const struct map *map)
{
    return map->count;
}

static void *find(const struct map *map, uint64_t hash, const void *key, size_t length)
{
    struct entry *entry = map->count ? LIST_FIRST(bucket_of(map, hash)) : NULL;
    while (entry &&
           (entry->hash != hash || entry->length != length || memcmp(entry->key, key, length) != 0))
        entry = LIST_NEXT(entry, bucket);
    return value_of(map, entry);
}

void *map_find(const struct map *map, const void *key, size_t length)
{
    return find(map, hash_bytes(0, key, length), key, length);
}

void *map_require(struct map *map, const void *key, size_t length)
{
    uint64_t hash = hash_bytes(0, key, length);
    void *value = find(map, hash, key, length);
    if (value || !make_room(map))
        return value;
    value = pool_array(map, 1, map->value_size + sizeof(struct entry) + length + 1);
    if (!value)
        return NULL;
    struct entry *entry = entry_of(map, value);
    entry->hash = hash;
    entry->length = length;
    memcpy(entry->key, key, length);
    TAILQ_INSERT_TAIL(&map->entries, entry, order);
    LIST_INSERT_HEAD(bucket_of(map, hash), entry, bucket);
    map->count++;
    return value;
}

void map_remove(struct map *map, void *value)
{
    if (!value)
        return;
    struct entry *entry = entry_of(map, value);
    TAILQ_REMOVE(&map->entries, entry, order);
    LIST_REMOVE(entry, bucket);
    map->count--;
    pool_free(value);
}

void map_clear(struct map *map)
{
    while (map->count)
        map_remove(map, map_next(map, NULL));
}

void *map_next(const struct map *map, const void *value)
{
    return value_of(map,
                    value ? TAILQ_NEXT(entry_of(map, value), order) : TAILQ_FIRST(&map->entries));
}

const char *map_key(const struct map *map, const void *value)
{
    return entry_of(map, value)->key;
}
