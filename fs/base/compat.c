#include "base/compat.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

struct box {
    alignas(max_align_t) atomic_size_t references;
    size_t size;
};

static struct box *box_of(void *memory)
{
    return (struct box *)memory - 1;
}

void *compat_box_dup(size_t size, const void *bytes)
{
    struct box *box = g_malloc(sizeof *box + size);
    atomic_init(&box->references, 1);
    box->size = size;
    return bytes ? memcpy(box + 1, bytes, size) : memset(box + 1, 0, size);
}

void *compat_box_acquire(void *box)
{
    box_of(box)->references++;
    return box;
}

void compat_box_release_full(void *box, GDestroyNotify clear)
{
    if (--box_of(box)->references)
        return;
    if (clear)
        clear(box);
    g_free(box_of(box));
}

void compat_box_release(void *box)
{
    compat_box_release_full(box, NULL);
}

size_t compat_box_size(void *box)
{
    return box_of(box)->size;
}

char *compat_canonicalize_filename(const char *path, const char *base)
{
    g_autofree char *whole = g_strconcat(*path == '/' ? "" : base, "/", path, NULL);
    GString *result = g_string_new(NULL);
    for (char *rest = whole, *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0)
            g_string_truncate(result,
                              result->len ? (size_t)(strrchr(result->str, '/') - result->str) : 0);
        else if (*name && strcmp(name, ".") != 0)
            g_string_append_printf(result, "/%s", name);
    }
    if (!result->len)
        g_string_append_c(result, '/');
    return g_string_free(result, FALSE);
}

void compat_queue_clear_full(GQueue *queue, GDestroyNotify release)
{
    while (!g_queue_is_empty(queue))
        release(g_queue_pop_head(queue));
}
