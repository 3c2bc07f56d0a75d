#include "edit/legacy.h"

enum { LIFETIME_US = 5 * G_USEC_PER_SEC };

static void legacy_clear(void *box)
{
    struct legacy *legacy = box;
    g_free(legacy->meta);
    g_free(legacy->encoding);
}

struct legacy *legacy_new(const char *meta, const char *encoding, bool active)
{
    struct legacy *legacy = g_atomic_rc_box_new(struct legacy);
    *legacy = (struct legacy){g_strdup(meta), g_strdup(encoding), active, g_get_monotonic_time()};
    return legacy;
}

void legacy_unref(struct legacy *legacy)
{
    g_atomic_rc_box_release_full(legacy, legacy_clear);
}

static gboolean has_lapsed(void *path, void *legacy, void *user)
{
    return g_get_monotonic_time() - ((struct legacy *)legacy)->left_at > LIFETIME_US;
}

void legacy_leave(struct view *view, const char *path, struct legacy *legacy)
{
    LOCKED(view);
    if (!view->legacies)
        view->legacies =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)legacy_unref);
    /* A sweep at each doubling keeps `rm *` linear. */
    unsigned count = g_hash_table_size(view->legacies);
    if ((count & (count - 1)) == 0)
        g_hash_table_foreach_remove(view->legacies, has_lapsed, NULL);
    if (legacy)
        g_hash_table_insert(view->legacies, g_strdup(path), g_atomic_rc_box_acquire(legacy));
    else
        g_hash_table_remove(view->legacies, path);
}

struct legacy *legacy_find(struct view *view, const char *path)
{
    LOCKED(view);
    struct legacy *legacy = view->legacies ? g_hash_table_lookup(view->legacies, path) : NULL;
    return legacy && !has_lapsed(NULL, legacy, NULL) ? g_atomic_rc_box_acquire(legacy) : NULL;
}
