/* The kernel holds the directory's lock for each of these, so only one runs there at a time. */
#include "edit/objects.h"
#include "edit/stored.h"
#include "mount/names.h"
#include "mount/plain.h"

#include <fcntl.h>

/* The names that vim, emacs, nano, sed, perl, rsync and atomic savers use beside the file they
 * save. */
static bool is_temporary(const struct node *directory, const char *name)
{
    static const char *const patterns[] = {
        ".*", "*~", "#*#", "*.tmp", "*.temp", "*.part", "sed??????", "tmp????????", "XX??????"};
    bool has_place = false;
    for (const struct row *row = directory->row->children; !row_is_end(row); row++)
        has_place |= row->make && row->role != ROLE_NONE && row->role != ROLE_STORED_FILE;
    bool fits = !name[strspn(name, "0123456789")];
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        fits = fits || g_pattern_match_simple(patterns[i], name);
    return has_place && !directory->aliased && fits;
}

/* `*node` is NULL for a temporary name. */
static bool place_file(const struct node *directory, const char *name, struct node **node)
{
    *node = node_to_be(directory, name, false);
    return *node || (failed_with(EPERM) && is_temporary(directory, name));
}

struct descriptor *name_create(struct inode *directory, const char *name, unsigned mode, int flags)
{
    struct mount *mount = directory->mount;
    g_autoptr(Node) node = NULL;
    if (!place_file(directory->node, name, &node))
        return NULL;
    g_autofree char *path = node_child_path(directory->node, name);
    g_autoptr(Inode) inode = inode_new(mount, path, node, mode & ALLPERMS);
    inode_set_unstored(inode, true);
    if (!inode_is_generated(inode)) {
        inode->legacy = node ? legacy_find(mount->view, path) : NULL;
        inode->pending =
            (bsb_file_attributes){.has_mode = true, .mode = (int32_t)(mode & ALLPERMS)};
        inode->draft = draft_new(mount->view, NULL);
        inode->dirty = node != NULL;
        inode->is_original = true;
        inode->must_be_new = flags & O_EXCL;
    }
    struct descriptor *file = inode_is_generated(inode) || inode->draft
                                  ? file_open(inode, flags & ~O_TRUNC, CREATOR)
                                  : NULL;
    /* An append stays one, in case another mount makes the file meanwhile. */
    if (file && inode->draft)
        inode->draft->only_appended = (flags & (O_APPEND | O_TRUNC)) == O_APPEND;
    if (file)
        inode_move(inode, path);
    else
        inode_set_unstored(inode, false);
    return file;
}

struct inode *name_make_directory(struct inode *directory, const char *name)
{
    g_autoptr(Node) node = node_to_be(directory->node, name, true);
    return node && object_make(directory->mount->view, node) ? name_lookup(directory, name) : NULL;
}

static struct inode *find(struct inode *directory, const char *name)
{
    g_autofree char *path = node_child_path(directory->node, name);
    struct inode *known = inode_find(directory->mount, path);
    return known ? known : name_lookup(directory, name);
}

/* An open file goes on after its name has gone. */
static bool prepare_to_remove(struct inode *inode)
{
    return !inode->opens || inode_is_generated(inode) || plain_keep_bytes(inode);
}

static void mark_removed(struct inode *inode)
{
    if (!inode_is_generated(inode)) {
        g_clear_pointer(&inode->node, node_unref);
        inode->dirty = false;
    }
    inode_retire(inode, true);
}

bool name_remove(struct inode *directory, const char *name, bool is_directory)
{
    struct view *view = directory->mount->view;
    g_autoptr(Inode) inode = find(directory, name);
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    if (inode->node &&
        !(prepare_to_remove(inode) &&
          (inode_is_unstored(inode) || object_remove(view, inode->node, is_directory))))
        return false;
    mark_removed(inode);
    return true;
}

static bool rename_stored(struct inode *inode, struct node *to, struct inode *replaced,
                          bool replace)
{
    struct content *stored = NULL;
    if (!plain_commit(inode) || (replaced && !prepare_to_remove(replaced)) ||
        !stored_rename(inode->mount->view, inode->node, to, replace, &stored))
        return false;
    node_unref(inode->node);
    inode->node = node_ref(to);
    inode_move(inode, to->path);
    if (stored)
        plain_adopt(inode, stored);
    return true;
}

/* An editor's backup. The file itself stays in the network, and shows under its name again. */
static bool set_aside(struct inode *inode, const char *path)
{
    if (inode->node && !plain_keep_bytes(inode))
        return false;
    g_clear_pointer(&inode->node, node_unref);
    inode_move(inode, path);
    inode_set_unstored(inode, true);
    return true;
}

static bool import_temporary(struct inode *inode, const struct node *to)
{
    g_autoptr(Import) import = import_new(inode->mount->view, to, false, NULL);
    return import && io_drain(inode->draft->fd, 0, import_feed, import) &&
           import_commit(import, TEXT_ENDED, NULL);
}

static bool rename_locked(struct inode *inode, struct node *to, const char *path,
                          struct inode *replaced, bool replace)
{
    struct view *view = inode->mount->view;
    enum role role = inode->node ? node_role(inode->node) : ROLE_NONE;
    if (inode->node && (role == ROLE_NONE || inode->node->row->children))
        return fail(EPERM, "this cannot be renamed");
    if (inode_is_generated(inode) && inode_is_unstored(inode))
        return fail(EBUSY, "it is still being written");
    if (!to)
        return role == ROLE_STORED_FILE ? fail(EPERM, "this name is only for temporary files")
                                        : set_aside(inode, path);
    if (role == ROLE_STORED_FILE && node_role(to) == role)
        return rename_stored(inode, to, replaced, replace);
    /* mv answers this by copying and removing. */
    if ((inode->node || node_role(to) == ROLE_STORED_FILE) &&
        (role != ROLE_SWC || node_role(to) != role))
        return answer(EXDEV);
    if (!(inode->node ? object_rename_morphology(view, inode->node, to, replace)
                      : import_temporary(inode, to)))
        return false;
    inode_retire(inode, false);
    return true;
}

bool name_rename(struct inode *directory, const char *name, struct inode *new_directory,
                 const char *new_name, bool replace)
{
    g_autofree char *path = node_child_path(new_directory->node, new_name);
    g_autoptr(Node) to = NULL;
    g_autoptr(Inode) inode =
        place_file(new_directory->node, new_name, &to) ? find(directory, name) : NULL;
    g_autoptr(Inode) replaced = inode_find(directory->mount, path);
    HELD held = inode_lock(inode, true);
    HELD held_too = held ? inode_lock(replaced, true) : NULL;
    if (!inode || !held || (replaced && !held_too))
        return false;
    if (replaced && replaced->node && replaced->node->aliased)
        return fail(EACCES, "an alias is read-only");
    if (!rename_locked(inode, to, path, replaced, replace))
        return false;
    if (replaced)
        mark_removed(replaced);
    return true;
}
