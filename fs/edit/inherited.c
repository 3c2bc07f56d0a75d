#include "edit/inherited.h"

enum { LIFETIME_US = 5 * G_USEC_PER_SEC };

static void inherited_clear(void *box)
{
    struct inherited_metadata *inherited = box;
    g_free(inherited->meta);
    g_free(inherited->encoding);
}

struct inherited_metadata *inherited_new(const char *meta, const char *encoding, bool active)
{
    struct inherited_metadata *inherited = g_atomic_rc_box_new(struct inherited_metadata);
    *inherited = (struct inherited_metadata){g_strdup(meta), g_strdup(encoding), active,
                                             g_get_monotonic_time()};
    return inherited;
}

void inherited_unref(struct inherited_metadata *inherited)
{
    g_atomic_rc_box_release_full(inherited, inherited_clear);
}

static gboolean has_lapsed(void *path, void *inherited, void *user)
{
    return g_get_monotonic_time() - ((struct inherited_metadata *)inherited)->left_at > LIFETIME_US;
}

void inherited_leave(struct view *view, const char *path, struct inherited_metadata *inherited)
{
    LOCKED(view);
    if (!view->inherited)
        view->inherited =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)inherited_unref);
    /* A sweep at each doubling keeps `rm *` linear. */
    unsigned count = g_hash_table_size(view->inherited);
    if ((count & (count - 1)) == 0)
        g_hash_table_foreach_remove(view->inherited, has_lapsed, NULL);
    if (inherited)
        g_hash_table_insert(view->inherited, g_strdup(path), g_atomic_rc_box_acquire(inherited));
    else
        g_hash_table_remove(view->inherited, path);
}

struct inherited_metadata *inherited_find(struct view *view, const char *path)
{
    LOCKED(view);
    struct inherited_metadata *inherited =
        view->inherited ? g_hash_table_lookup(view->inherited, path) : NULL;
    return inherited && !has_lapsed(NULL, inherited, NULL) ? g_atomic_rc_box_acquire(inherited)
                                                           : NULL;
}
