#include "cli/command.h"

#include "base/io.h"
#include "results/runs.h"

#include <stdio.h>

bsb_engine *command_open(const struct command *command, bool writes)
{
    bsb_engine *engine;
    unsigned flags = (writes ? 0 : BSB_READ_ONLY) | (command->nosync ? BSB_NO_SYNC : 0);
    if (!engine_ok(bsb_engine_open(command->network, flags, &engine)))
        return NULL;
    bsb_engine_set_timeout(engine, command->timeout_ms);
    failure_set_network(bsb_engine_path(engine));
    return engine;
}

static void warn_of_results(const char *fault)
{
    g_autofree char *line = one_line(fault);
    fprintf(stderr, "bsbfs: warning: %s\n", line);
}

static bool add_results(const struct command *command, struct view *view)
{
    view->results =
        results_files_new(names_of(command->results), command->trust_results, view->pinned);
    return view->results && runs_check_named(view, warn_of_results);
}

struct view *command_view(const struct command *command, bool writes, bool pinned)
{
    bsb_engine *engine = command_open(command, writes);
    g_autoptr(View) view = engine ? view_new(engine, command->staging, pinned) : NULL;
    bool has_results = command->results && command->results->len;
    return view && (!has_results || add_results(command, view)) ? g_steal_pointer(&view) : NULL;
}

struct view *command_view_to_change(const struct command *command)
{
    struct view *view = command_view(command, true, false);
    if (view)
        view->reads_in_turn = true;
    return view;
}

int command_input(const char *file)
{
    int fd = same(file, "-") ? dup(STDIN_FILENO) : io_open(file);
    if (fd < 0 && same(file, "-"))
        failure_set(errno, "cannot open standard input: %s", g_strerror(errno));
    return fd;
}

int command_fail(const struct command *command, const char *path)
{
    g_autofree char *text = g_strconcat(command->network, ": ", path ? path : "", path ? ": " : "",
                                        failure_current()->message, NULL);
    g_autofree char *line = one_line(text);
    fprintf(stderr, "bsbfs: %s\n", line);
    return EXIT_FAILURE;
}
