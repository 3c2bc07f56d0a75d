/* ls, cat and get: the tree without a mount. */
#include "cli/command.h"
#include "cli/progress.h"
#include "view/content.h"
#include "view/directory.h"
#include "view/folder.h"

#include <fcntl.h>
#include <openness.h>
#include <stdio.h>
#include <sys/stat.h>

static void print_name(const char *name)
{
    g_autofree char *shown = isatty(STDOUT_FILENO) ? one_line(name) : g_strdup(name);
    puts(shown);
}

int command_ls(const struct command *command)
{
    const char *path = command->operands[0] ? command->operands[0] : "";
    g_autoptr(View) view = command_view(command, false, false);
    if (!view)
        return command_fail(command, NULL);
    g_autoptr(Node) node = node_resolve(view, path, true);
    g_autoptr(Cursor) cursor = node && node->row->children ? cursor_open(view, node) : NULL;
    if (!node || (node->row->children && !cursor))
        return command_fail(command, path);
    if (!cursor)
        print_name(path);
    for (const struct entry *entry; cursor && (entry = cursor_next(cursor));)
        print_name(entry->name);
    return EXIT_SUCCESS;
}

static struct content *content_of(struct view *view, const struct node *node)
{
    if (!node->row->generate) {
        failure_set(EISDIR, "is a directory");
        return NULL;
    }
    g_autoptr(Content) content = content_get(view, node);
    return content && content->source.render ? progress_render(view, node)
                                             : g_steal_pointer(&content);
}

int command_cat(const struct command *command)
{
    g_autoptr(View) view = command_view(command, false, false);
    if (!view)
        return command_fail(command, NULL);
    int status = EXIT_SUCCESS;
    for (char **path = command->operands; *path; path++) {
        g_autoptr(Node) node = node_resolve(view, *path, true);
        g_autoptr(Content) content = node ? content_of(view, node) : NULL;
        if (!content || !content_stream(content, io_sink, &(int){STDOUT_FILENO}))
            status = command_fail(command, *path);
    }
    return status;
}

struct copy {
    const struct command *command;
    struct view *view;
    struct stat network;
    const char *folder; /* that has all copies in or below it */
    int status;
    GPtrArray *links; /* that it has made */
    mode_t entrants;  /* the classes of users that the stored folders on the way let in */
};

static bool fail_at(const char *destination)
{
    return fail(errno, "cannot write %s: %s", destination, g_strerror(errno));
}

static mode_t limit_at(const struct copy *copy, const struct node *node, const char *destination)
{
    char room[PATH_MAX];
    gid_t group;
    const char *folder = openness_place(destination, room, &group);
    mode_t limit = copy->entrants & openness_limit_in(copy->command->network, folder, group);
    struct results_files *results = tree_shows_results(node->path) ? copy->view->results : NULL;
    return results ? limit & results_files_rights(results, copy->folder, group).limit : limit;
}

/* A file that was there already has its own mode, and a file system can choose another group. */
static bool narrow(const struct copy *copy, const struct node *node, int fd, mode_t mode,
                   const char *destination)
{
    mode_t allowed = mode & openness_classes(limit_at(copy, node, destination), S_IROTH);
    return allowed == (mode & ACCESSPERMS) || fchmod(fd, allowed) == 0 ||
           fail(errno, "%s is open to users who cannot read the network, and cannot be closed: %s",
                destination, g_strerror(errno));
}

static bool is_results_file(struct view *view, const struct stat *info)
{
    g_autoptr(GPtrArray) files = results_files_get(view->results);
    for (unsigned i = 0; i < files->len; i++) {
        const struct results_file *file = files->pdata[i];
        if (file->info.st_dev == info->st_dev && file->info.st_ino == info->st_ino)
            return true;
    }
    return false;
}

/* Inside a copied tree, a link that is in the way is not followed. */
static bool copy_file(struct copy *copy, const struct node *node, const char *destination,
                      int flags)
{
    g_autoptr(Content) content = content_of(copy->view, node);
    if (!content)
        return false;
    mode_t mode = content->source.mode < 0 ? DEFFILEMODE : (mode_t)content->source.mode;
    FD_AUTO int fd = open(destination, O_WRONLY | O_CREAT | O_CLOEXEC | flags,
                          mode & limit_at(copy, node, destination));
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return fail_at(destination);
    if (info.st_dev == copy->network.st_dev && info.st_ino == copy->network.st_ino)
        return fail(EINVAL, "%s is the network itself", destination);
    if (is_results_file(copy->view, &info))
        return fail(EINVAL, "%s is one of the results, which are only read", destination);
    if (S_ISREG(info.st_mode) && !narrow(copy, node, fd, info.st_mode, destination))
        return false;
    /* ext4 sends a file that was truncated to the disk as soon as it is closed. */
    if (S_ISREG(info.st_mode) && info.st_size && ftruncate(fd, 0) != 0)
        return fail_at(destination);
    if (!(S_ISREG(info.st_mode) ? content_copy(content, fd)
                                : content_stream(content, io_sink, &fd))) {
        if (S_ISREG(info.st_mode))
            unlink(destination);
        return false;
    }
    struct timespec time = timespec_of(content->source.mtime_ns);
    if (S_ISREG(info.st_mode))
        futimens(fd, (struct timespec[]){time, time});
    int written = fd;
    fd = -1;
    return close(written) == 0 || fail_at(destination);
}

static bool copy_link(struct copy *copy, const struct node *node, const char *destination)
{
    g_autofree char *target = node_target(copy->view, node);
    if (!target ||
        !((unlink(destination), symlink(target, destination) == 0) || fail_at(destination)))
        return false;
    /* Those of the HDF5 file are copied as they are. */
    if (!g_str_has_prefix(node->path, ".bsbfs/"))
        g_ptr_array_add(copy->links, g_strdup(destination));
    return true;
}

static void copy_node(struct copy *copy, const struct node *node, const char *destination,
                      int flags);

/* Only a folder in files/ has a mode of its own. What it hides stays hidden. */
static bool enter(struct copy *copy, const struct node *node, mode_t *mode)
{
    struct scope scope = scope_pinned(copy->view);
    int stored = -1;
    bool found;
    if (node->row->role == ROLE_FOLDER && !folder_find(&scope, node->object, &found, &stored))
        return false;
    *mode = stored < 0 ? ACCESSPERMS : (mode_t)stored | S_IRWXU;
    copy->entrants &= openness_classes(*mode, S_IXOTH);
    return true;
}

static bool enter_ancestors(struct copy *copy, const struct node *node)
{
    for (const char *end = node->path; (end = strchr(end, '/')); end++) {
        g_autofree char *path = g_strndup(node->path, (size_t)(end - node->path));
        g_autoptr(Node) ancestor = node_resolve(copy->view, path, false);
        mode_t mode;
        if (!ancestor || !enter(copy, ancestor, &mode))
            return false;
    }
    return true;
}

static bool copy_directory(struct copy *copy, const struct node *node, const char *destination,
                           int flags)
{
    g_autoptr(Cursor) cursor = cursor_open(copy->view, node);
    mode_t mode;
    if (!cursor || !enter(copy, node, &mode))
        return false;
    mkdir(destination, mode & limit_at(copy, node, destination));
    FD_AUTO int made = open(destination, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    if (made < 0)
        return fail_at(destination);
    for (const struct entry *entry; (entry = cursor_next(cursor));) {
        g_autoptr(Node) child = node_of_entry(node, entry);
        g_autofree char *below = g_build_filename(destination, entry->name, NULL);
        /* It is a second copy of everything, so it is copied only by name. */
        if (!same(child->path, ".bsbfs"))
            copy_node(copy, child, below, O_NOFOLLOW);
    }
    return true;
}

static void copy_node(struct copy *copy, const struct node *node, const char *destination,
                      int flags)
{
    mode_t entrants = copy->entrants;
    if (!(node->row->target
              ? copy_link(copy, node, destination)
              : (node->row->children ? copy_directory : copy_file)(copy, node, destination, flags)))
        copy->status = command_fail(copy->command, node->path);
    copy->entrants = entrants;
}

int command_get(const struct command *command)
{
    const char *path = command->operands[0];
    const char *destination = command->operands[1];
    g_autoptr(View) view = command_view(command, false, true);
    if (!view)
        return command_fail(command, NULL);
    g_autoptr(Node) node = node_resolve(view, path, true);
    if (!node)
        return command_fail(command, path);
    /* As with cp, what is copied to a directory that exists goes inside it. */
    g_autofree char *name = g_path_get_basename(node->path);
    g_autofree char *inside = g_build_filename(destination, name, NULL);
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    destination = g_file_test(destination, G_FILE_TEST_IS_DIR) ? inside : destination;
    char room[PATH_MAX];
    struct copy copy = {command,
                        view,
                        .folder = openness_place(destination, room, &(gid_t){0}),
                        .status = EXIT_SUCCESS,
                        .links = links,
                        .entrants = ACCESSPERMS};
    if (!enter_ancestors(&copy, node))
        return command_fail(command, path);
    stat(command->network, &copy.network);
    copy_node(&copy, node, destination, 0);
    /* A link stays only if what it leads to is there too. */
    for (unsigned i = 0; i < links->len; i++)
        if (access(links->pdata[i], F_OK) != 0)
            unlink(links->pdata[i]);
    return copy.status;
}
