/* The kernel holds the directory's lock for each of these, so only one runs there at a time. */
#include "edit/folders.h"
#include "edit/import.h"
#include "edit/objects.h"
#include "edit/stored.h"
#include "mount/names.h"
#include "mount/process.h"
#include "mount/scratch.h"
#include "mount/staging.h"

#include <fcntl.h>

static char *path_of(const struct inode *directory, const char *name, const struct node *node)
{
    return node ? g_strdup(node->path) : node_child_path(directory->node, name);
}

struct descriptor *name_create(pid_t thread, struct inode *directory, const char *name,
                               unsigned mode, int flags)
{
    struct mount *mount = directory->mount;
    g_autoptr(Node) node = NULL;
    /* What a copy brings of the files that follow from the others is dropped. */
    unsigned awaited = name_awaited(thread, directory, name);
    directory->awaited &= ~awaited;
    if (!scratch_place(mount->view, directory->node, name, false, &node) && !awaited)
        return NULL;
    /* Better now than at the close, when the bytes have been written. */
    if (node && !node_is_generated(node) && !folders_check_name(mount->view, directory->node, name))
        return NULL;
    g_autofree char *path = path_of(directory, name, node);
    g_autoptr(Inode) inode = inode_new(mount, path, node, mode & ALLPERMS);
    bool replaces = awaited || inodes_reservation(mount, thread, path) == RESERVED_ABSENCE;
    inode->is_private = inode->is_copy = replaces;
    inode->maker = node ? 0 : process_of(thread);
    if (!inode_stage(inode, flags | O_CREAT))
        return NULL;
    if (!inode_is_generated(inode)) {
        inode->staged->inherited = node ? inherited_find(mount->view, path) : NULL;
        staged_set_attributes(
            inode->staged,
            &(bsb_file_attributes){.has_mode = true, .mode = (int32_t)(mode & ALLPERMS)});
    }
    inode_set_unstored(inode, !replaces);
    struct descriptor *file = file_open(inode, flags | O_CREAT, thread);
    if (!file)
        inode_set_unstored(inode, false);
    else if (!replaces)
        inode_move(inode, path);
    return file;
}

struct inode *name_make_directory(pid_t thread, struct inode *directory, const char *name,
                                  unsigned mode)
{
    struct view *view = directory->mount->view;
    g_autoptr(Node) node = NULL;
    if (!scratch_place(view, directory->node, name, true, &node))
        return NULL;
    if (scratch_is_folder(node)) {
        struct inode *folder = inode_new(directory->mount, node->path, node, mode & ALLPERMS);
        inode_set_unstored(folder, true);
        inode_move(folder, node->path);
        return folder;
    }
    struct inode *made = (node_role(node) == ROLE_FOLDER ? folder_make(view, node, mode & ALLPERMS)
                                                         : object_make(view, node))
                             ? name_lookup(ANY_THREAD, directory, name)
                             : NULL;
    if (made && node_role(node) == ROLE_MORPHOLOGY && process_program(thread) == PROGRAM_REPLACES) {
        made->maker = thread;
        made->awaited = UINT_MAX;
    }
    return made;
}

static struct inode *find(struct inode *directory, const char *name)
{
    g_autofree char *path = node_child_path(directory->node, name);
    struct inode *known = inode_find(directory->mount, path);
    return known ? known : name_lookup(ANY_THREAD, directory, name);
}

/* An open file goes on after its name has gone. */
static bool prepare_to_remove(struct inode *inode)
{
    return !inode->opens || inode_is_generated(inode) || inode_keep_bytes(inode);
}

static void mark_removed(struct inode *inode)
{
    if (inode->staged || !inode_is_generated(inode))
        inode_follow(inode, NULL, NULL);
    inode_retire(inode, true);
}

/* Some programs remove a file, or make it a backup, before they make it again. It stays until the
 * new one has been read, and only they find it gone. Most have the new one ready beside it, but mv,
 * install and tar do not. One of those that has read the file means to move it away. */
static bool is_replacing(pid_t thread, const struct inode *directory, struct inode *inode)
{
    struct mount *mount = inode->mount;
    if (!inode->node || !import_is_possible(inode->node, IMPORT_REPLACE) ||
        inode_is_unstored(inode))
        return false;
    if (process_program(thread) == PROGRAM_REPLACES)
        return !inodes_has_read(mount, thread, inode->node->path);
    return !object_can_be_renamed(inode->node) &&
           scratch_is_ready(mount, directory->node->path, thread);
}

bool name_remove(pid_t thread, struct inode *directory, const char *name, bool is_directory)
{
    struct view *view = directory->mount->view;
    g_autoptr(Inode) inode = find(directory, name);
    HELD held = inode_lock(inode, true);
    if (!held)
        return false;
    /* Another program can have put a folder in the place of the file that the kernel means. */
    if (inode->holds_files && !is_directory)
        return answer(EISDIR);
    if (is_directory && inode->node && !names_check_none_unstored(inode->mount, inode->node->path))
        return false;
    if (is_replacing(thread, directory, inode)) {
        inodes_reserve(inode->mount, thread, inode->node->path, RESERVED_ABSENCE);
        inode_retire(inode, false);
        return true;
    }
    if (inode->node &&
        inode_find_written(inode->mount, thread, inode->node->path, &(struct written){0}))
        return fail(EPERM, "the copy is good, although it reads back in another spelling");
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
    g_autoptr(Content) stored = NULL;
    if (!inode_commit(inode, ENDING_CLOSED) || (replaced && !prepare_to_remove(replaced)) ||
        !stored_rename(inode->mount->view, inode->node, to, replace,
                       inode->opens ? inode->content : NULL, &stored))
        return false;
    inode_move(inode, to->path);
    inode_follow(inode, to, stored);
    return true;
}

/* An editor's backup. The file itself stays in the network, and shows under its name again. */
static bool set_aside(struct inode *inode, const char *path)
{
    if (inode->node && !inode_keep_bytes(inode))
        return false;
    inode_follow(inode, NULL, NULL);
    inode_move(inode, path);
    inode_set_unstored(inode, true);
    return true;
}

/* Any other name would pass for a rename that has not happened. */
static bool check_is_backup(const char *path, const char *backup_path)
{
    g_autofree char *stem = g_path_get_basename(path);
    g_autofree char *backup = g_path_get_basename(backup_path);
    *strrchr(stem, '.') = '\0';
    return strstr(backup, stem) || *backup == '.' ||
           fail(EPERM, "this cannot be renamed, except to a backup whose name has '%s'", stem);
}

/* Whoever still has the scratch file open is now a writer of the generated one. */
static bool import_scratch(struct inode *inode, const struct node *to)
{
    if (!staged_store_as(inode->staged, to))
        return false;
    inode->is_private = true;
    inode_move(inode, to->path);
    inode_follow(inode, to, NULL);
    return true;
}

static bool rename_locked(struct inode *inode, struct node *to, const char *path,
                          struct inode *replaced, bool replace)
{
    struct view *view = inode->mount->view;
    if (!inode->node)
        return !to ? set_aside(inode, path)
                   : (node_is_generated(to) || answer(EXDEV)) && import_scratch(inode, to);
    if (!inode->is_writable || inode->node->row->children)
        return fail(EPERM, "this cannot be renamed");
    if (inode_is_generated(inode) && inode_is_unstored(inode))
        return fail(EBUSY, "it is still being written");
    if (!to)
        return inode_is_generated(inode)
                   ? check_is_backup(inode->node->path, path) && set_aside(inode, path)
                   : fail(EPERM, "the network has no place for a file of this name");
    /* mv answers this by copying and removing. */
    if (to->row != inode->node->row || !to->row->suffix)
        return answer(EXDEV);
    return inode_is_generated(inode) ? object_rename(view, inode->node, to, replace)
                                     : rename_stored(inode, to, replaced, replace);
}

/* A writable mount's names are not cached, so the kernel asks for the new one. */
static bool rename_object(struct inode *inode, const struct inode *directory, const char *name)
{
    g_autoptr(Node) to = node_to_be(directory->node, name, true);
    if (!to)
        return false;
    if (!names_check_none_unstored(inode->mount, inode->node->path))
        return fail(EBUSY, "it has scratch files; remove those first");
    if (!object_rename(inode->mount->view, inode->node, to, false))
        return false;
    inode_retire(inode, false);
    return true;
}

bool name_rename(pid_t thread, struct inode *directory, const char *name,
                 struct inode *new_directory, const char *new_name, bool replace)
{
    g_autoptr(Node) to = NULL;
    g_autoptr(Inode) inode = find(directory, name);
    if (inode && inode->holds_files && node_role(inode->node) == ROLE_FOLDER)
        return name_rename_folder(inode, new_directory, new_name, replace);
    if (inode && S_ISDIR(inode_stat(inode).st_mode) && object_can_be_renamed(inode->node))
        return rename_object(inode, new_directory, new_name);
    if (!inode || !scratch_place(directory->mount->view, new_directory->node, new_name, false, &to))
        return false;
    g_autofree char *path = path_of(new_directory, new_name, to);
    if (inodes_reservation(directory->mount, thread, path) == RESERVED_ABSENCE)
        inodes_reserve(directory->mount, thread, NULL, RESERVED_NOTHING);
    g_autoptr(Inode) replaced = inode_find(directory->mount, path);
    if (inode == replaced)
        return true;
    HELD held = inode_lock(inode, true);
    HELD held_too = held ? inode_lock(replaced, true) : NULL;
    if (!held || (replaced && !held_too))
        return false;
    if (replaced && replaced->node && replaced->node->aliased)
        return fail(EACCES, "an alias is read-only");
    g_autofree char *backed_up =
        !to && is_replacing(thread, directory, inode) ? inode_path(inode) : NULL;
    if (!rename_locked(inode, to, path, replaced, replace))
        return false;
    if (backed_up)
        inodes_reserve(inode->mount, thread, backed_up, RESERVED_ABSENCE);
    if (inode_is_generated(inode))
        inode_retire(inode, false);
    if (replaced)
        mark_removed(replaced);
    return true;
}
