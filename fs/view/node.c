#include "view/node.h"

#include "format/morphology.h"

#include <sys/stat.h>

static void node_clear(void *box)
{
    struct node *node = box;
    g_free(node->path);
    g_free(node->object);
    g_free(node->key);
}

struct node *node_root(void)
{
    struct node *root = g_atomic_rc_box_new0(struct node);
    *root = (struct node){&tree_root, .path = g_strdup("")};
    return root;
}

struct node *node_ref(const struct node *node)
{
    return g_atomic_rc_box_acquire((struct node *)node);
}

void node_unref(struct node *node)
{
    g_atomic_rc_box_release_full(node, node_clear);
}

unsigned row_type(const struct row *row)
{
    return row->children ? S_IFDIR : row->target ? S_IFLNK : S_IFREG;
}

static int compare_chunk(const void *key, const void *item)
{
    bsb_chunk wanted = *(const bsb_chunk *)key;
    bsb_chunk chunk = ((const bsb_chunk_cells *)item)->chunk;
    return (wanted > chunk) - (wanted < chunk);
}

const bsb_chunk_cells *layout_find_chunk(const bsb_placement_layout *layout, bsb_chunk id)
{
    return bsearch(&id, layout->chunks, layout->count, sizeof *layout->chunks, compare_chunk);
}

char *node_child_path(const struct node *directory, const char *name)
{
    return g_strconcat(directory->path, *directory->path ? "/" : "", name, NULL);
}

struct node *node_of_entry(const struct node *directory, const struct entry *entry)
{
    enum binding binds = entry->row->binds;
    struct node *node = g_atomic_rc_box_dup(sizeof *directory, (void *)directory);
    node->row = entry->row;
    node->path = node_child_path(directory, entry->name);
    node->aliased |= entry->is_alias;
    node->object = binds == BINDS_HDF5_PATH
                       ? g_strconcat(node->object ? node->object : "", "/", entry->stored, NULL)
                   : binds == BINDS_FILE_ID
                       ? g_strconcat(folder_prefix(directory), entry->stored,
                                     entry->row->children ? FOLDER_MARK : "", NULL)
                       : g_strdup(binds == BINDS_OBJECT ? entry->stored : node->object);
    node->key = g_strdup(binds == BINDS_KEY ? entry->stored : node->key);
    if (binds == BINDS_CHUNK) {
        node->has_chunk = true;
        node->chunk = g_ascii_strtoull(entry->stored, NULL, 10);
    }
    if (binds == BINDS_INC)
        node->direction = BSB_INC;
    return node;
}

static struct node *child(const struct node *directory, const struct row *row, const char *name,
                          const char *stored)
{
    return node_of_entry(directory, &(struct entry){row, (char *)name, (char *)stored, false});
}

struct node *node_moved(const struct node *node, const struct node *from, const struct node *to)
{
    struct node *moved = g_atomic_rc_box_new(struct node);
    *moved =
        (struct node){node->row, g_strconcat(to->path, node->path + strlen(from->path), NULL),
                      .object = g_strconcat(to->object, node->object + strlen(from->object), NULL)};
    return moved;
}

const char *node_file_id(struct scope *scope, const struct node *node, char **active)
{
    return node->object ? node->object : ASK(scope, bsb_config_id, active) ? *active : NULL;
}

char *node_target(struct view *view, const struct node *node)
{
    SCOPE(scope);
    return scope_read(&scope, view) ? node->row->target(&scope, node) : NULL;
}

/* In any case, as tracing programs for Windows write CELL.SWC. */
static bool has_ending(const char *name, const char *ending)
{
    return strlen(name) > strlen(ending) &&
           g_ascii_strcasecmp(name + strlen(name) - strlen(ending), ending) == 0;
}

bool node_check_format(const struct node *directory, const char *name)
{
    const struct row *first = directory->row->children;
    if (!first || first->role != ROLE_SWC)
        return true;
    return (!has_ending(name, ".h5") || fail(EPERM, SWC_CONVERSION("h5"))) &&
           (!has_ending(name, ".asc") || fail(EPERM, SWC_CONVERSION("asc")));
}

bool node_check_visible(const char *name)
{
    return *name != '.' || fail(EPERM, "the name of a set or a morphology cannot begin with a dot");
}

struct node *node_to_be(const struct node *directory, const char *name, bool is_directory)
{
    if (!g_utf8_validate(name, -1, NULL)) {
        failure_set(EINVAL, "the name is not UTF-8");
        return NULL;
    }
    if (strlen(name) > NAME_MAX) {
        failure_set(ENAMETOOLONG, "a name has at most %d bytes", NAME_MAX);
        return NULL;
    }
    if (same(name, ".") || same(name, "..")) {
        failure_set(EINVAL, "nothing can be named '%s'", name);
        return NULL;
    }
    const struct row *row = directory->row->children;
    for (; row && !row_is_end(row) && !directory->aliased; row++) {
        if (row->role == ROLE_NONE || is_directory != (row->children != NULL))
            continue;
        if (row->name && same(row->name, name))
            return child(directory, row, name, NULL);
        if (row->suffix && has_ending(name, row->suffix)) {
            if (row->binds == BINDS_OBJECT && !node_check_visible(name))
                return NULL;
            g_autofree char *stored = g_strndup(name, strlen(name) - strlen(row->suffix));
            g_autofree char *shown = g_strconcat(stored, row->suffix, NULL);
            return child(directory, row, shown, stored);
        }
    }
    if (is_directory || node_check_format(directory, name))
        failure_set(EPERM, "the network has no place for a %s of this name",
                    is_directory ? "directory" : "file");
    return NULL;
}
