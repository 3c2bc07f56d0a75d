/* A folder's rename changes the id of all that it holds. Open files and working directories go on
 * under their new paths.
 *
 * 1. The caller holds the mount's `folders` lock exclusively. So no inode gets a name in the folder
 *    meanwhile, nobody reads a folder's node, and nobody else holds the locks of two of its inodes.
 * 2. Each of those inodes is locked from before the commit until it has its new node.
 * 3. What was written to them is stored first, as it is when a single file is renamed. */
#include "edit/folders.h"
#include "mount/names.h"
#include "mount/staging.h"

static void release_inode(void *inode)
{
    inode_unlock(&(struct inode *){inode});
    inode_unref(inode);
}

static void moving_clear(void *item)
{
    struct moving *moving = item;
    g_clear_pointer(&moving->to, node_unref);
    g_clear_pointer(&moving->stored, content_unref);
}

/* A removed file has no node, and an alias is read-only. Neither has anything to follow. */
static bool hold_inodes(struct inode *folder, GPtrArray *held)
{
    g_autoptr(GPtrArray) below = inodes_below(folder->mount, folder->node->path);
    for (unsigned i = 0; i < below->len; i++) {
        struct inode *inode = inode_lock(below->pdata[i], true);
        if (!inode)
            return false;
        if (inode->node && !inode->node->aliased &&
            g_str_has_prefix(inode->node->object, folder->node->object))
            g_ptr_array_add(held, inode_ref(inode));
        else
            inode_unlock(&inode);
    }
    return true;
}

bool name_rename_folder(struct inode *folder, struct inode *new_directory, const char *new_name,
                        bool replace)
{
    struct mount *mount = folder->mount;
    g_autoptr(Node) from = node_ref(folder->node);
    /* mv answers this by copying and removing. */
    if (!new_directory->holds_files)
        return answer(EXDEV);
    g_autoptr(Node) to = node_to_be(new_directory->node, new_name, true);
    if (!to || same(to->path, from->path))
        return to;
    g_autoptr(Inode) replaced = inode_find(mount, to->path);
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(release_inode);
    if (!names_check_none_unstored(mount, to->path) || !hold_inodes(folder, held))
        return false;

    g_autoptr(GArray) moving = g_array_new(false, false, sizeof(struct moving));
    g_array_set_clear_func(moving, moving_clear);
    for (unsigned i = 0; i < held->len; i++) {
        struct inode *inode = held->pdata[i];
        if (!inode_commit(inode, ENDING_CLOSED))
            return false;
        struct moving one = {inode->node, .known = inode->opens ? inode->content : NULL};
        g_array_append_val(moving, one);
    }
    if (!folder_rename(mount->view, from, to, replace, (void *)moving->data, moving->len))
        return false;
    if (replaced)
        inode_retire(replaced, true);
    for (unsigned i = 0; i < held->len; i++) {
        const struct moving *one = &g_array_index(moving, struct moving, i);
        inode_set_path(held->pdata[i], one->to->path);
        inode_follow(held->pdata[i], one->to, one->stored);
    }
    return true;
}
