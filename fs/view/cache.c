#include "view/cache.h"

#include "base/memory.h"

/* What malloc and the table add to an item, roughly. */
enum { OVERHEAD_BYTES = 256 };

struct item {
    GList link;
    char *key;
    void *box;
    size_t bytes;
    GDestroyNotify release;
};

struct cache {
    pthread_mutex_t mutex;
    GHashTable *items;
    GQueue recent;
    size_t bytes, limit_bytes;
};

static void drop(struct cache *cache, struct item *item)
{
    g_hash_table_remove(cache->items, item->key);
    g_queue_unlink(&cache->recent, &item->link);
    cache->bytes -= item->bytes;
    item->release(item->box);
    g_free(item->key);
    g_free(item);
}

struct cache *cache_new(size_t limit_bytes)
{
    struct cache *cache = g_new0(struct cache, 1);
    pthread_mutex_init(&cache->mutex, NULL);
    cache->items = g_hash_table_new(g_str_hash, g_str_equal);
    cache->limit_bytes = limit_bytes;
    return cache;
}

void cache_free(struct cache *cache)
{
    while (cache->recent.tail)
        drop(cache, cache->recent.tail->data);
    g_hash_table_unref(cache->items);
    pthread_mutex_destroy(&cache->mutex);
    g_free(cache);
}

void *cache_get(struct cache *cache, const char *key)
{
    LOCKED(cache);
    struct item *item = g_hash_table_lookup(cache->items, key);
    if (!item)
        return NULL;
    g_queue_unlink(&cache->recent, &item->link);
    g_queue_push_head_link(&cache->recent, &item->link);
    return g_atomic_rc_box_acquire(item->box);
}

void cache_put(struct cache *cache, const char *key, void *box, size_t bytes,
               GDestroyNotify release)
{
    struct item *item = g_new(struct item, 1);
    *item = (struct item){{.data = item},
                          g_strdup(key),
                          g_atomic_rc_box_acquire(box),
                          bytes + strlen(key) + OVERHEAD_BYTES,
                          release};
    LOCKED(cache);
    struct item *old = g_hash_table_lookup(cache->items, key);
    if (old)
        drop(cache, old);
    while (cache->recent.tail && cache->bytes + item->bytes > cache->limit_bytes)
        drop(cache, cache->recent.tail->data);
    g_hash_table_insert(cache->items, item->key, item);
    g_queue_push_head_link(&cache->recent, &item->link);
    cache->bytes += item->bytes;
}

void cache_remove(struct cache *cache, const char *key)
{
    LOCKED(cache);
    struct item *item = g_hash_table_lookup(cache->items, key);
    if (item)
        drop(cache, item);
}

size_t cache_bytes(struct cache *cache)
{
    LOCKED(cache);
    return cache->bytes;
}
