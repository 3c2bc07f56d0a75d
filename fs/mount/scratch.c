#include "mount/scratch.h"

#include "edit/stored.h"
#include "mount/process.h"
#include "view/directory.h"

#include <fcntl.h>

#define KEPT_IN "files/lost+found"

static const struct row scratch_folder = {"", .children = (const struct row[]){{0}}};

bool scratch_is_folder(const struct node *node)
{
    return node && node->row == &scratch_folder;
}

static bool takes_scratch(const struct node *directory)
{
    bool has_place = scratch_is_folder(directory);
    for (const struct row *row = directory->row->children; !row_is_end(row); row++)
        has_place |= row->generate && row->role != ROLE_NONE && row->role != ROLE_STORED_FILE;
    return has_place && !directory->aliased;
}

bool scratch_place(struct view *view, const struct node *directory, const char *name,
                   bool is_directory, struct node **node)
{
    *node = node_to_be(directory, name, is_directory);
    if (*node || !failed_with(EPERM) || !takes_scratch(directory))
        return *node;
    g_autoptr(Node) shown = directory_lookup(view, directory, name);
    if (shown && node_role(shown) == ROLE_NONE)
        return fail(EPERM, "this file cannot be written");
    if (!shown && !(failed_with(ENOENT) && (is_directory || node_check_format(directory, name))))
        return false;
    *node = g_steal_pointer(&shown);
    if (!*node && is_directory)
        *node = node_of_entry(directory, &(struct entry){&scratch_folder, .name = (char *)name});
    return true;
}

bool scratch_is_ready(struct mount *mount, const char *directory, pid_t thread)
{
    g_autoptr(GPtrArray) names = inodes_unstored_in(mount, directory);
    pid_t process = names->len ? process_of(thread) : 0;
    for (unsigned i = 0; process && i < names->len; i++) {
        g_autofree char *path = g_build_filename(directory, names->pdata[i], NULL);
        g_autoptr(Inode) inode = inode_find(mount, path);
        if (inode && inode->maker == process)
            return true;
    }
    return false;
}

/* ---- When the mount ends ---- */

static bool store_as(const struct inode *inode, const char *path)
{
    const struct staged_write *staged = inode->staged;
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    g_autoptr(Node) node = node_resolve(inode->mount->view, names[0], false);
    for (char **name = names + 1; node && *name; name++) {
        g_autoptr(Node) directory = node;
        node = node_to_be(directory, *name, name[1]);
    }
    struct save save = {staged->buffer->fd, staged->buffer->size, .must_be_new = true,
                        .attributes = staged->attributes};
    return node && stored_save(inode->mount->view, node, &save, NULL);
}

static char *keep_in_network(const struct inode *inode)
{
    enum { MAX_TRIES = 1000 };
    for (unsigned i = 1; i <= MAX_TRIES; i++) {
        g_autofree char *path = i == 1 ? g_strdup_printf(KEPT_IN "/%s", inode->path)
                                       : g_strdup_printf(KEPT_IN "/%s.%u", inode->path, i);
        if (store_as(inode, path))
            return g_steal_pointer(&path);
        if (!failed_with(EEXIST) && !failed_with(EISDIR))
            break;
    }
    return NULL;
}

/* For one that is too large, or a network that is busy or full. */
static char *keep_in_staging(const struct inode *inode)
{
    g_autofree char *path =
        g_build_filename(inode->mount->view->staging, "bsbfs-kept-XXXXXX", NULL);
    FD_AUTO int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 && !fail_errno(path))
        return NULL;
    if (io_drain(inode->staged->buffer->fd, 0, io_sink, &fd))
        return g_steal_pointer(&path);
    unlink(path);
    return NULL;
}

static void keep(void *item, void *same_item, void *user)
{
    const struct inode *inode = item;
    if (inode->node)
        return;
    g_autofree char *place = keep_in_network(inode);
    if (place || (place = keep_in_staging(inode)))
        view_announce(inode->mount->view, inode->path, "kept as", place);
    else
        view_log_loss(inode->mount->view, inode->path, failure_current()->message);
}

void scratch_keep_all(struct mount *mount)
{
    g_hash_table_foreach(mount->unstored, keep, NULL);
}
