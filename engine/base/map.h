/* A hash map from bytes to a zeroed value of fixed size, which remembers the order of insertion.
 * It is a pool block. A value is one too, so it can own memory, which goes when it is removed. */
#pragma once

#include <stddef.h>
#include <string.h>

struct map;

struct map *map_new(void *owner, size_t value_size);
size_t map_count(const struct map *map);

void *map_find(const struct map *map, const void *key, size_t length);
/* The key's value, added if need be. NULL when out of memory. */
void *map_require(struct map *map, const void *key, size_t length);
void map_remove(struct map *map, void *value);
void map_clear(struct map *map);

/* The value after `value`, or the first for NULL. */
void *map_next(const struct map *map, const void *value);
/* A value's key, followed by a NUL. */
const char *map_key(const struct map *map, const void *value);

static inline void *map_find_text(const struct map *map, const char *key)
{
    return map_find(map, key, strlen(key));
}

static inline void *map_require_text(struct map *map, const char *key)
{
    return map_require(map, key, strlen(key));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a declaration cannot take them */
#define map_each(type, value, map)                                                                 \
    for (type *value = map_next(map, NULL); value; value = map_next(map, value))
/* NOLINTEND(bugprone-macro-parentheses) */
