#include "edit/folders.h"

#include "view/folder.h"

static bool check_length(const char *id)
{
    return strlen(id) <= BSB_MAX_NAME_BYTES ||
           fail(ENAMETOOLONG, "a path in files/ has at most %d bytes", BSB_MAX_NAME_BYTES);
}

/* The ids that begin with a prefix. */
struct span {
    bsb_names *all;
    const char *const *ids;
    size_t count;
};

static void span_clear(struct span *span)
{
    bsb_free(span->all);
}

#define SPAN(name) __attribute__((cleanup(span_clear))) struct span name = {0}

static void span_narrow(struct span *span, const char *prefix)
{
    for (size_t i = 0; span->all && i < span->all->count; i++)
        if (g_str_has_prefix(span->all->names[i], prefix) && !span->count++)
            span->ids = &span->all->names[i];
}

static bool span_list(struct scope *scope, const char *prefix, struct span *span)
{
    if (!ASK(scope, bsb_file_list, &span->all))
        return false;
    span_narrow(span, prefix);
    return true;
}

/* For the id of a folder that is not there. */
static bool check_room(struct scope *scope, const char *id)
{
    g_autofree char *file = g_strndup(id, strlen(id) - strlen(FOLDER_MARK));
    bool is_file;
    SPAN(taken);
    if (!check_length(id) || !ASK(scope, bsb_file_has, file, &is_file))
        return false;
    /* The group's names will do, where a list of the ids would open each file. */
    if (!ASK(scope, bsb_object_list, "/files", &taken.all) && !failed_with(ENOENT))
        return false;
    span_narrow(&taken, id);
    if (is_file)
        return fail(ENOTDIR, "a file has the name of the folder");
    return !taken.count ||
           fail(EEXIST, "the folder would take in the file '%s'; rename that first", taken.ids[0]);
}

static bool create(struct scope *scope, const char *id, const unsigned *mode)
{
    bsb_file_attributes attributes = {"{\"" FOLDER_KEY "\": true}", .has_mode = mode,
                                      .mode = mode ? (int32_t)*mode : 0};
    return check_room(scope, id) &&
           ASK(scope, bsb_file_store, id, &(bsb_content){0}, &attributes, 0, NULL);
}

static bool check_shown(struct scope *scope, const char *prefix, const char *name)
{
    bool hidden;
    return folder_hides(scope, prefix, name, &hidden) &&
           (!hidden || fail(EINVAL, "the name '%s' is how a path in a folder is stored", name));
}

bool folders_check_name(struct view *view, const struct node *directory, const char *name)
{
    g_autofree char *id = g_strconcat(folder_prefix(directory), name, NULL);
    SCOPE(scope);
    return check_length(id) &&
           (!strstr(name, FOLDER_MARK) ||
            (scope_read(&scope, view) && check_shown(&scope, folder_prefix(directory), name)));
}

static bool require_parents(struct scope *scope, const struct node *node)
{
    g_auto(GStrv) names = g_strsplit(node->path, "/", 0);
    g_autoptr(GString) id = g_string_new(NULL);
    for (char **name = names + 1; *name; name++) {
        bool found;
        if (!check_shown(scope, id->str, *name))
            return false;
        g_string_append_printf(id, "%s" FOLDER_MARK, *name);
        if (name[1] &&
            !(folder_find(scope, id->str, &found, NULL) && (found || create(scope, id->str, NULL))))
            return false;
    }
    return check_length(node->object);
}

bool folders_prepare(struct scope *scope, const struct node *node)
{
    g_autofree char *folder = g_strconcat(node->object, FOLDER_MARK, NULL);
    bool is_folder;
    bool is_file = false;
    /* BSB can have stored a file of a folder's name. That one can be written. */
    return require_parents(scope, node) && folder_find(scope, folder, &is_folder, NULL) &&
           (!is_folder || ASK(scope, bsb_file_has, node->object, &is_file)) &&
           (!is_folder || is_file || fail(EISDIR, "a folder has the name of the file"));
}

bool folder_count_files(struct scope *scope, const char *id, uint64_t *count)
{
    SPAN(held);
    if (!span_list(scope, id, &held))
        return false;
    *count = 0;
    for (size_t i = 0; i < held.count; i++)
        *count += !g_str_has_suffix(held.ids[i], FOLDER_MARK);
    return held.count || answer(ENOENT);
}

bool folder_make(struct view *view, const struct node *node, unsigned mode)
{
    SCOPE(scope);
    bool found;
    return scope_write(&scope, view) && require_parents(&scope, node) &&
           folder_find(&scope, node->object, &found, NULL) && (!found || answer(EEXIST)) &&
           create(&scope, node->object, &mode) && scope_commit(&scope);
}

static bool begin_with_folder(struct scope *scope, struct view *view, const struct node *node)
{
    bool found;
    return scope_write(scope, view) && folder_find(scope, node->object, &found, NULL) &&
           (found || fail(ENOENT, "another program has removed the folder"));
}

bool folder_set_mode(struct view *view, const struct node *node, unsigned mode)
{
    SCOPE(scope);
    return begin_with_folder(&scope, view, node) &&
           ASK(&scope, bsb_file_update, node->object,
               &(bsb_file_attributes){.has_mode = true, .mode = (int32_t)mode}, 0) &&
           scope_commit(&scope);
}

static bool remove_in(struct scope *scope, const struct node *node, bool only_if_empty)
{
    SPAN(held);
    bool ok = span_list(scope, node->object, &held) &&
              (!only_if_empty || held.count == 1 || answer(ENOTEMPTY));
    for (size_t i = 0; ok && i < held.count; i++)
        ok = ASK(scope, bsb_file_remove, held.ids[i], 0);
    return ok;
}

bool folder_remove(struct view *view, const struct node *node, bool only_if_empty)
{
    SCOPE(scope);
    return begin_with_folder(&scope, view, node) && remove_in(&scope, node, only_if_empty) &&
           scope_commit(&scope);
}

/* ---- Renaming ---- */

static bool clear_the_way(struct scope *scope, const struct node *to, bool replace)
{
    bool found;
    if (!require_parents(scope, to) || !folder_find(scope, to->object, &found, NULL))
        return false;
    return found ? (replace || answer(EEXIST)) && remove_in(scope, to, true)
                 : check_room(scope, to->object);
}

static bool rename_all(struct scope *scope, const char *from, const char *to)
{
    SPAN(held);
    bool ok = span_list(scope, from, &held);
    for (size_t i = 0; ok && i < held.count; i++) {
        g_autofree char *id = g_strconcat(to, held.ids[i] + strlen(from), NULL);
        ok = check_length(id) && ASK(scope, bsb_file_rename, held.ids[i], id, 0);
    }
    return ok;
}

/* Whoever has a file open must not take another program's bytes for those that have moved. */
static bool forget_outdated(struct moving *file)
{
    g_autoptr(Content) current = file->known ? content_get(file->known->view, file->from) : NULL;
    if (file->known && !current && !failed_with(ENOENT) && !failed_on_damage())
        return false;
    if (!current || current->digest != file->known->digest)
        file->known = NULL;
    return true;
}

bool folder_rename(struct view *view, const struct node *from, const struct node *to, bool replace,
                   struct moving *moving, size_t count)
{
    SCOPE(scope);
    bool ok = (!g_str_has_prefix(to->object, from->object) ||
               fail(EINVAL, "a folder cannot be moved into itself")) &&
              begin_with_folder(&scope, view, from) && clear_the_way(&scope, to, replace);
    for (size_t i = 0; ok && i < count; i++)
        ok = forget_outdated(&moving[i]);
    ok = ok && rename_all(&scope, from->object, to->object);
    for (size_t i = 0; ok && i < count; i++) {
        moving[i].to = node_moved(moving[i].from, from, to);
        ok = !moving[i].known || (moving[i].stored = content_get(view, moving[i].to));
    }
    return ok && scope_commit(&scope);
}
