/* GLib ends the process when memory runs out, so a size that the network file dictates goes through
 * allocate() instead. */
#pragma once

#include "base/failure.h"

#include <pthread.h>
#include <string.h>

static inline void result_cleanup(void *pointer)
{
    bsb_free(*(void **)pointer);
}

/* For a result of the engine. */
#define AUTO_RESULT __attribute__((cleanup(result_cleanup)))

static inline pthread_mutex_t *mutex_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_cleanup(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

typedef pthread_mutex_t *held_mutex;

/* Holds the `mutex` of a structure to the end of the block. It is POSIX's, as ThreadSanitizer does
 * not see GLib's. */
#define LOCKED(owner)                                                                              \
    __attribute__((cleanup(mutex_cleanup), unused)) held_mutex locked = mutex_take(&(owner)->mutex)

/* Zeroed. For g_free. */
static inline void *allocate(size_t count, size_t size)
{
    void *block = g_try_malloc0_n(MAX(count, 1), MAX(size, 1));
    if (!block)
        failure_set(ENOMEM, "out of memory for %zu items of %zu bytes", count, size);
    return block;
}

/* Where `size` more bytes can be written. text_advance then says how far they came. */
static inline char *text_room(GString *text, size_t size)
{
    size_t length = text->len;
    if (length + size >= text->allocated_len) {
        g_string_set_size(text, length + size);
        text->len = length;
    }
    return text->str + length;
}

static inline void text_advance(GString *text, char *end)
{
    *end = '\0';
    text->len = (size_t)(end - text->str);
}

static inline bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* For qsort and its kin. */
static inline int compare_uint64(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static inline bsb_names names_of(const GPtrArray *texts)
{
    return (bsb_names){texts->len, (const char *const *)texts->pdata};
}
