#include "mount/names.h"

#include "edit/import.h"
#include "mount/staging.h"
#include "view/directory.h"
#include "view/folder.h"

static unsigned mode_of(const struct node *node)
{
    return node->row->children            ? 0755
           : node->row->target            ? 0777
           : node_role(node) == ROLE_NONE ? 0444
                                          : 0644;
}

/* `*mode` stays as it is for what is no folder. */
static bool find_folder_mode(struct view *view, const struct node *node, int *mode)
{
    SCOPE(scope);
    return node_role(node) != ROLE_FOLDER ||
           (scope_read(&scope, view) && folder_find(&scope, node->object, &(bool){0}, mode));
}

/* `*content` is sized, or NULL if its size is left for later. Even describing a table takes a look
 * at each chunk, which whoever comes to append a row should not wait for. */
static bool find_content(struct mount *mount, const struct node *node, struct content **content)
{
    if (!mount->lazy_sizes)
        return (*content = content_get_sized(mount->view, node));
    if (import_is_possible(node, IMPORT_APPEND) && !content_was_sized(mount->view, node))
        return true;
    g_autoptr(Content) current = content_get(mount->view, node);
    *content = current && current->sized ? content_ref(current) : NULL;
    return current;
}

/* `known` is locked. What comes back is that one, or a new one without a name. */
static struct inode *inode_for(struct mount *mount, struct node *node, struct inode *known)
{
    g_autoptr(Content) content = NULL;
    g_autofree char *target = NULL;
    int mode = -1;
    if ((node->row->generate && !find_content(mount, node, &content)) ||
        (node->row->target && !(target = node_target(mount->view, node))) ||
        !find_folder_mode(mount->view, node, &mode))
        return NULL;
    bool is_unsized = node->row->generate && !content;
    uint64_t version = target                        ? g_str_hash(target)
                       : content && !node->row->live ? content->version
                                                     : 0;
    bool unchanged = known && known->node && known->node->row == node->row &&
                     known->is_unsized == is_unsized && known->version == version &&
                     g_strcmp0(known->node->object, node->object) == 0;
    if (known && !unchanged && known->opens && !inode_is_generated(known))
        inode_outdate(known);
    struct inode *inode =
        unchanged ? inode_ref(known) : inode_new(mount, node->path, node, mode_of(node));
    if (!unchanged) {
        inode->version = version;
        inode->is_unsized = is_unsized;
    }
    if (content && (!unchanged || node->row->live))
        inode_show_content(inode, content);
    if (target)
        inode_show_size(inode, strlen(target));
    if (mode >= 0)
        inode_show_attributes(inode, &(bsb_file_attributes){.has_mode = true, .mode = mode});
    return inode;
}

static struct inode *look_up(struct inode *directory, const char *name)
{
    struct mount *mount = directory->mount;
    g_autofree char *path = node_child_path(directory->node, name);
    if (strlen(name) > NAME_MAX) {
        failure_set(ENAMETOOLONG, "a name has at most %d bytes", NAME_MAX);
        return NULL;
    }
    /* Each further round follows a rename or a commit that got in between. */
    for (;;) {
        g_autoptr(Inode) known = inode_find(mount, path);
        HELD held = inode_lock(known, false);
        if (known && !held)
            return NULL;
        if (known && !inode_is_current(known, path))
            continue;
        if (known && (inode_is_dirty(known) || inode_is_unstored(known)))
            return inode_ref(known);
        g_autoptr(Node) node = directory_lookup(mount->view, directory->node, name);
        g_autoptr(Inode) inode = node ? inode_for(mount, node, known) : NULL;
        if (!inode && known && failed_with(ENOENT))
            inode_outdate(known);
        if (!inode || inode == known || inode_publish(inode, known))
            return g_steal_pointer(&inode);
    }
}

static struct inode *look_up_for(pid_t thread, struct inode *directory, const char *name)
{
    struct mount *mount = directory->mount;
    g_autofree char *path = node_child_path(directory->node, name);
    enum reservation reservation = inodes_reservation(mount, thread, path);
    struct written written;
    bool verifies = inode_find_written(mount, thread, path, &written);
    if (reservation == RESERVED_NOTHING && !verifies)
        return look_up(directory, name);
    g_autoptr(Node) node = reservation != RESERVED_ABSENCE || answer(ENOENT)
                               ? directory_lookup(mount->view, directory->node, name)
                               : NULL;
    struct inode *inode = node ? inode_for(mount, node, NULL) : NULL;
    if (inode && verifies) {
        inode_show_size(inode, written.size);
        inode_show_attributes(
            inode,
            &(bsb_file_attributes){.has_mtime = true, .mtime = written.at_us / G_USEC_PER_SEC});
    }
    /* A lookup that was overtaken is made again, and still needs its reservation. */
    if (inode)
        inode->is_private = true;
    else if (reservation == RESERVED_PRIVATE_INODE && !failed_with(EBUSY))
        inodes_reserve(mount, thread, NULL, RESERVED_NOTHING);
    return inode;
}

unsigned name_awaited(pid_t thread, const struct inode *directory, const char *name)
{
    const struct row *rows = directory->node->row->children;
    for (unsigned i = 0; directory->awaited && directory->maker == thread && rows[i].name; i++)
        if (same(rows[i].name, name))
            return directory->awaited & 1U << i;
    return 0;
}

struct inode *name_lookup(pid_t thread, struct inode *directory, const char *name)
{
    if (name_awaited(thread, directory, name) && !answer(ENOENT))
        return NULL;
    struct inode *inode = look_up_for(thread, directory, name);
    if (inode || !failed_with(ENOENT))
        return inode;
    /* A file can be made under another spelling than it is shown, as cell.SWC is. */
    g_autoptr(Node) node = node_to_be(directory->node, name, false);
    g_autofree char *shown = node ? g_path_get_basename(node->path) : NULL;
    return (shown && !same(shown, name)) || answer(ENOENT) ? look_up_for(thread, directory, shown)
                                                           : NULL;
}

static void add_name(GPtrArray *names, struct inode *directory, const char *text, unsigned type)
{
    g_autofree char *path = node_child_path(directory->node, text);
    struct name *name = g_malloc(sizeof *name + strlen(text) + 1);
    *name = (struct name){inode_number_of(directory->mount, path), type};
    memcpy(name->text, text, strlen(text) + 1);
    g_ptr_array_add(names, name);
}

GPtrArray *names_list(struct inode *directory)
{
    /* In this order, a file that is stored meanwhile is in one of the two. */
    g_autoptr(GPtrArray) unstored = inodes_unstored_in(directory->mount, directory->node->path);
    g_autoptr(Cursor) cursor = cursor_open(directory->mount->view, directory->node);
    if (!cursor)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    add_name(names, directory, ".", S_IFDIR);
    add_name(names, directory, "..", S_IFDIR);
    for (const struct entry *entry; (entry = cursor_next(cursor));)
        add_name(names, directory, entry->name, row_type(entry->row));
    for (unsigned i = 0; i < unstored->len; i++) {
        g_autofree char *path = node_child_path(directory->node, unstored->pdata[i]);
        g_autoptr(Inode) inode = inode_find(directory->mount, path);
        if (!cursor_has(cursor, unstored->pdata[i]))
            add_name(names, directory, unstored->pdata[i],
                     inode ? inode_stat(inode).st_mode & S_IFMT : S_IFREG);
    }
    return names;
}

bool names_check_none_unstored(struct mount *mount, const char *directory)
{
    g_autoptr(GPtrArray) unstored = inodes_unstored_in(mount, directory);
    return !unstored->len || answer(ENOTEMPTY);
}
