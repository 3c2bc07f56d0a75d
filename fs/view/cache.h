/* Keeps the most recently used of GLib's atomically counted boxes, within a bound on their bytes.
 */
#pragma once

#include <glib.h>

struct cache;

struct cache *cache_new(size_t limit_bytes);
void cache_free(struct cache *cache);

/* A new reference, or NULL. */
void *cache_get(struct cache *cache, const char *key);

/* Takes a reference of its own, which it gives up through `release`. */
void cache_put(struct cache *cache, const char *key, void *box, size_t bytes,
               GDestroyNotify release);

void cache_remove(struct cache *cache, const char *key);
size_t cache_bytes(struct cache *cache);
