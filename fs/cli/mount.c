#include "mount/mount.h"

#include "base/io.h"
#include "cli/command.h"

#include <sys/stat.h>

/* The daemon would wait for itself to reach a file that its own mount hides. */
static bool check_outside(const char *directory, const char *path, const char *what)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *below = g_strconcat(directory, directory[1] ? "/" : "", NULL);
    g_autofree char *inside = g_strconcat(real ? real : path, "/", NULL);
    return (!g_str_has_prefix(inside, below) && !g_str_has_prefix(path, below)) ||
           fail(EINVAL, "cannot mount on %s, which holds %s", directory, what);
}

static bool check_places(const struct mount *mount, const struct command *command)
{
    const char *given = command->operands[0];
    const char *network = bsb_engine_path(mount->view->engine);
    struct stat info;
    if (!mount->directory || stat(mount->directory, &info) != 0)
        return fail(errno, "cannot mount on %s: %s", given, g_strerror(errno));
    if (!S_ISDIR(info.st_mode))
        return fail(ENOTDIR, "cannot mount on %s: not a directory", given);
    if (!check_outside(mount->directory, network, "the network"))
        return false;
    for (unsigned i = 0; i < command->results->len; i++)
        if (!check_outside(mount->directory, command->results->pdata[i], "the results"))
            return false;
    if (!mount->writable)
        return true;
    if (access(network, W_OK) != 0)
        return fail_errno("cannot open for writing");
    FD_AUTO int trial = io_stage(mount->view->staging);
    return trial >= 0 &&
           check_outside(mount->directory, mount->view->staging, "the staging directory");
}

int command_mount(const struct command *command)
{
    g_autoptr(View) view = command_view(command, command->writable, false);
    if (!view)
        return command_fail(command, NULL);
    g_autofree char *directory = realpath(command->operands[0], NULL);
    struct mount mount = {view,
                          directory,
                          command->writable,
                          .direct_io = command->direct_io,
                          .lazy_sizes = command->lazy_sizes,
                          .timeout_ms = command->timeout_ms};
    struct mount_options options = {bsb_engine_path(view->engine), names_of(command->fuse_options),
                                    command->foreground};
    if (check_places(&mount, command) && mount_run(&mount, &options))
        return EXIT_SUCCESS;
    return failed_with(ENOPROTOOPT) ? command_misused("%s", failure_current()->message)
                                    : command_fail(command, NULL);
}
