/* files/, sources/ and config.json: three ways to a stored file. */
#include "view/folder.h"
#include "view/generator.h"

bool list_files(struct scope *scope, const struct node *directory, const struct row *row,
                struct listing *listing)
{
    AUTO_RESULT bsb_names *ids = NULL;
    if (!ASK(scope, bsb_file_list, &ids))
        return false;
    const char *prefix = folder_prefix(directory);
    /* The ids are sorted, so what a folder holds comes right after it. */
    const char *folder = NULL;
    for (size_t i = 0; i < ids->count; i++) {
        const char *id = ids->names[i];
        bool is_folder;
        if (!g_str_has_prefix(id, prefix) || same(id, prefix) ||
            (folder && g_str_has_prefix(id, folder)))
            continue;
        if (!folder_find(scope, id, &is_folder, NULL))
            return false;
        folder = is_folder ? id : NULL;
        g_autofree char *name =
            g_strndup(id + strlen(prefix), strlen(id) - strlen(prefix) - is_folder);
        listing_add(listing, row + is_folder, name, name);
    }
    return true;
}

bool find_file(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    g_autofree char *id = g_strconcat(folder_prefix(directory), name, NULL);
    bool hidden;
    *found = false;
    return folder_hides(scope, folder_prefix(directory), name, &hidden) &&
           (hidden || ASK(scope, bsb_file_has, id, found));
}

bool find_folder(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    g_autofree char *id = g_strconcat(folder_prefix(directory), name, FOLDER_MARK, NULL);
    bool hidden;
    *found = false;
    return folder_hides(scope, folder_prefix(directory), name, &hidden) &&
           (hidden || folder_find(scope, id, found, NULL));
}

bool list_config(struct scope *scope, const struct node *directory, const struct row *row,
                 struct listing *listing)
{
    AUTO_RESULT char *id = NULL;
    /* If files/ is damaged, the rest of the root must still list. */
    bool listed = ASK(scope, bsb_config_id, &id) || failed_on_damage();
    if (listed)
        listing_add(listing, row, NULL, row->name);
    return listed || failed_with(ENOENT);
}

static char *base_name(const char *source)
{
    bool is_url = strstr(source, "://");
    g_autofree char *path = g_strndup(source, is_url ? strcspn(source, "?#") : strlen(source));
    g_autofree char *name = g_path_get_basename(g_strdelimit(path, "\\", '/'));
    char *decoded = is_url ? g_uri_unescape_string(name, NULL) : NULL;
    return decoded ? decoded : g_steal_pointer(&name);
}

/* `taken` has every file's own name, and how many more have asked for it. */
static char *number_name(GHashTable *taken, const char *name)
{
    const char *dot = strrchr(name, '.');
    int stem = (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name));
    for (;;) {
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(taken, name)) + 1;
        g_hash_table_insert(taken, (char *)name, GUINT_TO_POINTER(number));
        char *numbered = number == 1
                             ? g_strdup(name)
                             : g_strdup_printf("%.*s (%u)%s", stem, name, number, name + stem);
        if (number == 1 || !g_hash_table_contains(taken, numbered))
            return numbered;
        g_free(numbered);
    }
}

bool list_sources(struct scope *scope, const struct node *directory, const struct row *row,
                  struct listing *listing)
{
    AUTO_RESULT bsb_names *ids = NULL;
    if (!ASK(scope, bsb_file_list, &ids))
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < ids->count; i++) {
        AUTO_RESULT bsb_file_info *info = NULL;
        if (!ASK(scope, bsb_file_describe, ids->names[i], &info) && !failed_on_damage())
            return false;
        if (!info)
            view_log(scope->view, directory->path, "%s", failure_current()->message);
        g_ptr_array_add(names, info && info->source ? base_name(info->source) : NULL);
        if (names->pdata[i])
            g_hash_table_insert(taken, names->pdata[i], NULL);
    }
    for (size_t i = 0; i < ids->count; i++) {
        g_autofree char *name = names->pdata[i] ? number_name(taken, names->pdata[i]) : NULL;
        if (name)
            listing_add(listing, row, ids->names[i], name);
    }
    return true;
}

static bool load(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                 size_t count, void *rows)
{
    AUTO_RESULT char *active = NULL;
    const char *id = node_file_id(scope, node, &active);
    return id && ASK(scope, bsb_file_read, id, first, count, rows);
}

bool generate_stored_file(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT char *active = NULL;
    AUTO_RESULT bsb_file_info *info = NULL;
    const char *id = node_file_id(scope, node, &active);
    if (!id || !ASK(scope, bsb_file_describe, id, &info))
        return false;
    source_add_rows(source, (struct rows){.count = info->size,
                                          .row_bytes = 1,
                                          .load = load,
                                          .locate = node->object ? bsb_file_locate : NULL});
    source->mtime_ns = CLAMP(info->mtime, INT64_MIN / NS_PER_S, INT64_MAX / NS_PER_S) * NS_PER_S;
    source->mode = info->mode;
    return source_follow(scope, source, "/files", id);
}
