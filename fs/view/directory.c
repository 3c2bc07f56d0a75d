#include "view/directory.h"

#include "base/hash.h"
#include "view/generator.h"

#include <inttypes.h>

enum { ENTRY_BYTES = 200, MAX_LINKS = 40 };

/* Immutable once it is built, and counted. */
struct listing {
    uint64_t generation;
    GPtrArray *entries;
    GHashTable *by_name;
};

struct cursor {
    struct listing *listing;
    size_t position;
};

static const struct entry *listing_find(const struct listing *listing, const char *name)
{
    return g_hash_table_lookup(listing->by_name, name);
}

static bool is_dots(const char *name)
{
    return same(name, ".") || same(name, "..");
}

static bool is_valid(const char *name)
{
    return *name && !is_dots(name) && !strchr(name, '/');
}

static char *name_escape(const char *name)
{
    if (is_valid(name))
        return g_strdup(name);
    GString *escaped = g_string_new(*name ? "" : "%");
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '%' || is_dots(name))
            g_string_append_printf(escaped, "%%%02X", (unsigned)*at);
        else
            g_string_append_c(escaped, *at);
    return g_string_free(escaped, false);
}

static bool is_free(const struct listing *listing, const char *name)
{
    return is_valid(name) && strlen(name) <= NAME_MAX && !listing_find(listing, name);
}

/* A hash of the stored name keeps the alias the same, whatever else comes and goes. */
static char *make_alias(const struct listing *listing, const struct entry *entry)
{
    const char *suffix = entry->row->suffix;
    char *alias = name_escape(entry->name);
    g_autofree char *stem = g_strndup(alias, strlen(alias) - strlen(suffix));
    size_t keep = MIN(strlen(stem), NAME_MAX - strlen(suffix) - strlen("%~01234567"));
    while (keep && (stem[keep] & 0xc0) == 0x80)
        keep--;
    for (uint64_t hash = 0; !is_free(listing, alias);) {
        hash = hash_text(hash, entry->stored);
        g_free(alias);
        alias = g_strdup_printf("%.*s%%~%08" PRIx32 "%s", (int)keep, stem, (uint32_t)hash, suffix);
    }
    return alias;
}

/* Names that can be shown come first, so that no alias takes one. */
static void settle_names(struct listing *listing)
{
    for (unsigned i = 0; i < listing->entries->len; i++) {
        struct entry *entry = listing->entries->pdata[i];
        entry->is_alias = !is_free(listing, entry->name);
        if (!entry->is_alias)
            g_hash_table_insert(listing->by_name, entry->name, entry);
    }
    for (unsigned i = 0; i < listing->entries->len; i++) {
        struct entry *entry = listing->entries->pdata[i];
        if (!entry->is_alias)
            continue;
        char *alias = make_alias(listing, entry);
        g_free(entry->name);
        entry->name = alias;
        g_hash_table_insert(listing->by_name, alias, entry);
    }
}

void listing_add(struct listing *listing, const struct row *row, const char *stored,
                 const char *name)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){row, g_strconcat(name, row->suffix, NULL), g_strdup(stored), false};
    g_ptr_array_add(listing->entries, entry);
}

bool listing_add_names(struct listing *listing, const struct row *row, const bsb_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        listing_add(listing, row, names->names[i], names->names[i]);
    return true;
}

static const struct entry *find_stored(const struct listing *listing, const char *stored)
{
    for (unsigned i = 0; i < listing->entries->len; i++) {
        const struct entry *entry = listing->entries->pdata[i];
        if (g_strcmp0(entry->stored, stored) == 0)
            return entry;
    }
    return NULL;
}

static void entry_free(void *item)
{
    struct entry *entry = item;
    g_free(entry->name);
    g_free(entry->stored);
    g_free(entry);
}

static void listing_clear(void *box)
{
    struct listing *listing = box;
    g_hash_table_unref(listing->by_name);
    g_ptr_array_unref(listing->entries);
}

static void listing_unref(struct listing *listing)
{
    g_atomic_rc_box_release_full(listing, listing_clear);
}

typedef struct listing Listing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_unref)

static struct listing *build(struct scope *scope, const struct node *directory)
{
    g_autoptr(Listing) listing = g_atomic_rc_box_new(struct listing);
    *listing = (struct listing){scope->state.generation, g_ptr_array_new_with_free_func(entry_free),
                                g_hash_table_new(g_str_hash, g_str_equal)};
    for (const struct row *row = directory->row->children; !row_is_end(row); row++)
        if (row->list && !row->list(scope, directory, row, listing))
            return NULL;
        else if (row->name && !row->list)
            listing_add(listing, row, NULL, row->name);
    settle_names(listing);
    return g_steal_pointer(&listing);
}

static struct listing *listing_get(struct view *view, const struct node *directory)
{
    SCOPE(scope);
    const struct row *row = directory->row->children;
    while (!row_is_end(row) && !row->list)
        row++;
    if (row_is_end(row))
        return build(&scope, directory);
    if (!scope_read(&scope, view))
        return NULL;
    g_autofree char *key = g_strconcat(directory->path, "/", NULL);
    g_autoptr(Listing) cached = cache_get(view->cache, key);
    if (cached && cached->generation == scope.state.generation)
        return g_steal_pointer(&cached);
    struct listing *listing = build(&scope, directory);
    if (listing && !scope.writes)
        cache_put(view->cache, key, listing, (size_t)listing->entries->len * ENTRY_BYTES,
                  (GDestroyNotify)listing_unref);
    return listing;
}

/* ---- By name ---- */

static struct node *no_such_name(void)
{
    failure_set(ENOENT, "no such file or directory");
    return NULL;
}

bool name_is_number(const char *name, uint64_t *number)
{
    bool is_padded = *name == '0' && name[1];
    return !is_padded && g_ascii_string_to_unsigned(name, 10, 0, INT64_MAX, number, NULL);
}

/* `*node` stays NULL if the row does not have the name. */
static bool find_item(struct view *view, const struct node *directory, const struct row *row,
                      const char *name, struct node **node)
{
    if (!g_str_has_suffix(name, row->suffix))
        return true;
    g_autofree char *stored = g_strndup(name, strlen(name) - strlen(row->suffix));
    bool found;
    SCOPE(scope);
    if (!scope_read(&scope, view) || !row->find(&scope, directory, stored, &found))
        return false;
    if (found)
        *node = node_of_entry(directory, &(struct entry){row, (char *)name, stored, false});
    return true;
}

struct node *directory_lookup(struct view *view, const struct node *directory, const char *name)
{
    if (!directory->row->children) {
        failure_set(ENOTDIR, "not a directory");
        return NULL;
    }
    bool may_be_listed = false;
    for (const struct row *row = directory->row->children; !row_is_end(row); row++) {
        struct node *node = NULL;
        if (row->name && !same(row->name, name))
            continue;
        if (row->name && !row->list)
            return node_of_entry(directory, &(struct entry){row, (char *)name, NULL, false});
        if (row->find && (!find_item(view, directory, row, name, &node) || node))
            return node;
        /* Only the listing knows the aliases, which all have a percent sign. */
        may_be_listed |= row->list && (!row->find || strchr(name, '%'));
    }
    if (!may_be_listed)
        return no_such_name();
    g_autoptr(Listing) listing = listing_get(view, directory);
    const struct entry *entry = listing ? listing_find(listing, name) : NULL;
    return entry ? node_of_entry(directory, entry) : listing ? no_such_name() : NULL;
}

/* ---- In order ---- */

struct cursor *cursor_open(struct view *view, const struct node *directory)
{
    struct listing *listing = listing_get(view, directory);
    struct cursor *cursor = listing ? g_new(struct cursor, 1) : NULL;
    if (cursor)
        *cursor = (struct cursor){listing, 0};
    return cursor;
}

void cursor_close(struct cursor *cursor)
{
    listing_unref(cursor->listing);
    g_free(cursor);
}

const struct entry *cursor_next(struct cursor *cursor)
{
    const GPtrArray *entries = cursor->listing->entries;
    return cursor->position < entries->len ? entries->pdata[cursor->position++] : NULL;
}

bool cursor_has(const struct cursor *cursor, const char *name)
{
    return listing_find(cursor->listing, name);
}

char *directory_path_of(struct view *view, const char *start, const char *const *stored)
{
    g_autoptr(Node) node = node_resolve(view, start, false);
    for (; node && *stored && node->row->children; stored++) {
        g_autoptr(Listing) listing = listing_get(view, node);
        if (!listing)
            return NULL;
        const struct entry *entry = find_stored(listing, *stored);
        if (!entry)
            break;
        g_autoptr(Node) directory = node;
        node = node_of_entry(directory, entry);
    }
    if (!node)
        return NULL;
    GString *path = g_string_new(node->path);
    for (; *stored; stored++) {
        g_autofree char *name = name_escape(*stored);
        g_string_append_printf(path, "/%s", name);
    }
    return g_string_free(path, false);
}

/* ---- By path ---- */

/* `trail` holds the nodes from the root to where the walk stands. */
static bool walk(struct view *view, GPtrArray *trail, const char *path, bool follow,
                 unsigned *links)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    for (char **name = names; *name; name++) {
        if (same(*name, "..") && trail->len > 1)
            g_ptr_array_set_size(trail, (int)trail->len - 1);
        if (!**name || same(*name, ".") || same(*name, ".."))
            continue;
        g_autoptr(Node) node = directory_lookup(view, trail->pdata[trail->len - 1], *name);
        if (!node)
            return false;
        if (!node->row->target || !(follow || name[1])) {
            g_ptr_array_add(trail, g_steal_pointer(&node));
            continue;
        }
        if (++*links > MAX_LINKS)
            return fail(ELOOP, "too many levels of links");
        g_autofree char *target = node_target(view, node);
        if (!target || !walk(view, trail, target, true, links))
            return false;
    }
    return true;
}

struct node *node_resolve(struct view *view, const char *path, bool follow)
{
    g_autoptr(GPtrArray) trail = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref);
    unsigned links = 0;
    g_ptr_array_add(trail, node_root());
    return walk(view, trail, path, follow, &links) ? node_ref(trail->pdata[trail->len - 1]) : NULL;
}
