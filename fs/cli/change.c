/* put, mv, rm, add-set and create. */
#include "cli/outcome.h"
#include "cli/progress.h"
#include "edit/copy_in.h"
#include "edit/objects.h"
#include "edit/stored.h"
#include "format/number.h"
#include "view/directory.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* What a mount leaves in errors.log are warnings here. */
static int finish(const struct command *command, struct view *view, bool ok, const char *path)
{
    bool changed = ok && (command->dry_run || bsb_engine_counter(view->engine, BSB_COUNT_COMMITS));
    for (const GList *line = changed ? view->log.head : NULL; line; line = line->next)
        fprintf(stderr, "bsbfs: %s:%s\n", command->network, strchr(line->data, ' '));
    return ok ? EXIT_SUCCESS : command_fail(command, view ? path : NULL);
}

/* The node at `path`, or the one that making it would give. Of its directory, the same. */
static struct node *find_or_plan(struct view *view, const char *path, bool is_directory,
                                 struct node **missing)
{
    struct node *node = node_resolve(view, path, true);
    if (node || !failed_with(ENOENT))
        return node;
    g_autofree char *above = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(Node) directory = find_or_plan(view, above, true, missing);
    /* Only folders in files/ are made several at once. */
    if (!directory || (is_directory && *missing && node_role(*missing) != ROLE_FOLDER &&
                       !fail(ENOENT, "no such file or directory")))
        return NULL;
    node = node_to_be(directory, name, is_directory);
    if (node && is_directory && !*missing)
        *missing = node_ref(node);
    return node;
}

struct staging {
    int fd;
    uint64_t size;
};

static bool stage(const char *bytes, size_t size, void *user)
{
    struct staging *staging = user;
    staging->size += size;
    return stored_check_size(staging->size) && io_sink(bytes, size, &staging->fd);
}

static bool is_whole_json(const struct staging *input)
{
    char *text =
        input->size ? mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->fd, 0) : MAP_FAILED;
    if (text == MAP_FAILED)
        return false;
    size_t start = 0;
    while (start + 1 < input->size && g_ascii_isspace(text[start]))
        start++;
    /* Of a number, the first digits would parse too. */
    bool whole =
        (text[start] == '{' || text[start] == '[') && bsb_json_check(text, input->size) == BSB_OK;
    munmap(text, input->size);
    return whole;
}

/* No lock may be held while a pipe's writer takes its time, or while a mount of this very network
 * is read, so those are staged first. */
static bool put_stored(struct view *view, struct outcome *outcome, int fd, bool append)
{
    struct stat info;
    struct statfs disk;
    bool direct = fstatfs(fd, &disk) == 0 && disk.f_type != FUSE_SUPER_MAGIC &&
                  fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size &&
                  lseek(fd, 0, SEEK_CUR) == 0;
    FD_AUTO int staged = direct ? -1 : io_stage(view->staging);
    struct staging input = {direct ? fd : staged, direct ? (uint64_t)info.st_size : 0};
    if (input.fd < 0 || !(direct || io_drain(fd, IO_HERE, stage, &input)))
        return false;
    outcome->may_be_cut_short = outcome->may_be_cut_short && !is_whole_json(&input);
    return stored_save(view, outcome->node, &(struct save){input.fd, input.size, .appends = append},
                       NULL);
}

static struct import_options options_of(const struct command *command, const struct node *missing)
{
    return (struct import_options){command->append   ? IMPORT_APPEND
                                   : command->update ? IMPORT_UPDATE
                                                     : IMPORT_REPLACE,
                                   missing, .skipped = names_of(command->skipped),
                                   .is_exact = command->replace, .renumbers = command->renumber};
}

/* As with cp, what goes to placement, connectivity or morphologies keeps its name. */
static char *path_inside(const char *path, const char *source)
{
    g_autofree char *whole = g_canonicalize_filename(path, "/");
    g_autofree char *absolute = path_absolute(source);
    g_autofree char *name = g_path_get_basename(absolute);
    return g_build_filename(whole + 1, strchr(whole + 1, '/') ? NULL : name, NULL);
}

static bool put_directory(const struct command *command, struct view *view, struct outcome *outcome,
                          const char *directory)
{
    g_autofree char *path = path_inside(command->operands[0], directory);
    g_autoptr(Node) missing = NULL;
    const struct node *node = outcome->node = find_or_plan(view, path, true, &missing);
    if (!node && !failed_with(EPERM) && !failed_with(ENOENT) && !failed_with(ENOTDIR))
        return false;
    if (!node || !copy_in_is_possible(node))
        return fail(EISDIR, "%s is a directory, and only a set or a morphology takes one",
                    directory);
    if (command->append || command->update || command->renumber)
        return fail(
            EINVAL,
            "a directory replaces all; --append, --update and --renumber take its CSV file");
    struct progress progress = progress_new("reading");
    view->observer = (bsb_observer){.progress = progress_draw, .user = &progress};
    bool ok = copy_in(view, node, directory, options_of(command, missing));
    view->observer = (bsb_observer){0};
    progress_erase(&progress);
    return ok;
}

static bool put(const struct command *command, struct view *view, struct outcome *outcome)
{
    const char *path = command->operands[0];
    const char *file = command->operands[1];
    FD_AUTO int fd = command_input(file);
    struct stat input;
    if (fd < 0 || (fstat(fd, &input) != 0 && !fail_errno(file)))
        return false;
    if (!same(file, "-") && S_ISDIR(input.st_mode))
        return put_directory(command, view, outcome, file);
    g_autoptr(Node) missing = NULL;
    const struct node *node = outcome->node = find_or_plan(view, path, false, &missing);
    if (!node)
        return false;
    enum role role = node_role(node);
    if (role == ROLE_FOLDER || (role == ROLE_STORED_FILE && g_str_has_suffix(path, "/")))
        return fail(EISDIR, "this names a folder; add the name of the file");
    struct import_options options = options_of(command, missing);
    outcome->may_be_cut_short = !S_ISREG(input.st_mode) && options.mode == IMPORT_REPLACE &&
                                !command->replace && role != ROLE_CONFIG && role != ROLE_META;
    if (role == ROLE_STORED_FILE)
        return command->update || command->renumber || options.skipped.count
                   ? fail(EINVAL, "a stored file has no columns to update, renumber or skip")
                   : put_stored(view, outcome, fd, command->append);
    if (missing && command->update)
        return fail(ENOENT, "there is no %s, and so nothing to update", missing->path);
    g_autoptr(Import) import = import_new(view, node, options);
    if (!import || !outcome_check_early(outcome, view) ||
        !io_drain(fd, IO_HERE, import_feed, import) || !import_commit(import, true, NULL, NULL))
        return false;
    return outcome->has_happened || !missing ||
           fail(EINVAL, "%s has nothing to make it from", file);
}

typedef bool change_fn(const struct command *command, struct view *view, struct outcome *outcome);

static int change_and_tell(const struct command *command, change_fn *change)
{
    g_autoptr(View) view = command_view_to_change(command);
    if (!view)
        return command_fail(command, NULL);
    struct outcome outcome;
    outcome_watch(&outcome, view, command);
    bool ok = change(command, view, &outcome);
    outcome_finish(&outcome, view, ok);
    return finish(command, view, ok, command->operands[0]);
}

int command_put(const struct command *command)
{
    return change_and_tell(command, put);
}

static bool rename_object(struct view *view, const char *from, const char *to)
{
    g_autofree char *path = g_canonicalize_filename(from, "/");
    g_autofree char *above = g_path_get_dirname(path);
    g_autofree char *given = g_canonicalize_filename(to, strchr(to, '/') ? "/" : above);
    g_autofree char *new_above = g_path_get_dirname(given);
    g_autofree char *name = g_path_get_basename(given);
    g_autoptr(Node) node = node_resolve(view, path, false);
    if (node && !object_can_be_renamed(node))
        return fail(EPERM, "only a set or a morphology can be renamed");
    g_autoptr(Node) directory = node ? node_resolve(view, new_above, true) : NULL;
    g_autoptr(Node) target = directory ? node_to_be(directory, name, node->row->children) : NULL;
    return target && object_rename(view, node, target, false);
}

int command_mv(const struct command *command)
{
    g_autoptr(View) view = command_view_to_change(command);
    char **operands = command->operands;
    return finish(command, view, view && rename_object(view, operands[0], operands[1]),
                  operands[0]);
}

static bool remove_object(const struct command *command, struct view *view, struct outcome *outcome)
{
    /* Without a last slash, which would lead through a link. */
    g_autofree char *path = g_canonicalize_filename(command->operands[0], "/");
    outcome->node = node_resolve(view, path, false);
    return outcome->node && object_remove(view, outcome->node, false);
}

int command_rm(const struct command *command)
{
    return change_and_tell(command, remove_object);
}

int command_add_set(const struct command *command)
{
    g_autoptr(View) view = command_view_to_change(command);
    char **operands = command->operands;
    return finish(command, view,
                  view && object_add_set(view, operands[0], operands[1], operands[2]), NULL);
}

/* One number stands for all three. */
static bool parse_chunk_size(const char *text, double size[3])
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 0);
    unsigned count = g_strv_length(parts);
    bool ok = count == 1 || count == 3;
    for (unsigned k = 0; ok && k < 3; k++)
        ok = real_parse(parts[k % count], strlen(parts[k % count]), &size[k]) && size[k] > 0 &&
             size[k] <= DBL_MAX;
    return ok;
}

int command_create(const struct command *command)
{
    double size[3];
    if (command->chunk_size && !parse_chunk_size(command->chunk_size, size))
        return command_misused("--chunk-size takes three positive numbers, as in 100,100,100");
    bsb_engine *engine = command_open(command, true);
    bool ok = engine && engine_ok(bsb_network_create(engine, command->chunk_size ? size : NULL, 0));
    bsb_engine_close(engine);
    return ok ? EXIT_SUCCESS : command_fail(command, NULL);
}
