/* `bsbfs extract`. The new network is made under another name, and gets its own when it is whole.
 */
#include "whole/extract.h"
#include "base/io.h"
#include "base/watchdog.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "format/number.h"
#include "format/printers/text.h"
#include "whole/ids.h"

#include <fcntl.h>
#include <math.h>
#include <openness.h>
#include <stdio.h>
#include <sys/stat.h>

static bool parse_box(const char *text, double box[6])
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 0);
    bool ok = g_strv_length(parts) == 6;
    for (unsigned k = 0; ok && k < 6; k++)
        ok = real_parse(g_strstrip(parts[k]), strlen(parts[k]), &box[k]) &&
             (k < 3 || box[k - 3] < box[k]);
    return ok;
}

static bool all_have_value(const GPtrArray *arguments)
{
    bool ok = true;
    for (unsigned i = 0; i < arguments->len; i++)
        ok = ok && strchr(arguments->pdata[i], '=');
    return ok;
}

/* Of TYPE=VALUE, where either may have an equals sign too. */
static struct part_type *split(const struct part *part, const char *argument, const char **value)
{
    struct part_type *type = NULL;
    for (const char *at = argument + strlen(argument); !type && at-- > argument;) {
        g_autofree char *name = *at == '=' ? g_strndup(argument, (size_t)(at - argument)) : NULL;
        type = name ? part_find(part, name) : NULL;
        *value = at + 1;
    }
    return type;
}

static bool drop_listed(struct part *part, struct part_type *type, const char *file)
{
    FD_AUTO int fd = command_input(file);
    if (fd < 0)
        return fail(failure_current()->code, "%s; --drop takes a file of ids",
                    failure_current()->message);
    return part_drop_ids(part, type, fd) ||
           fail(failure_current()->code, "%s: %s", file, failure_current()->message);
}

static bool drop_each(struct part *part, const GPtrArray *arguments,
                      bool (*drop)(struct part *part, struct part_type *type, const char *value))
{
    for (unsigned i = 0; i < arguments->len; i++) {
        const char *value;
        struct part_type *type = split(part, arguments->pdata[i], &value);
        if (!type || !drop(part, type, value))
            return false;
    }
    return true;
}

static bool cut(const struct command *command, struct part *part, const double (*boxes)[6])
{
    bool ok = (!command->types->len || part_keep_types(part, names_of(command->types))) &&
              drop_each(part, command->drops, drop_listed) &&
              drop_each(part, command->dropped_labels, part_drop_label);
    for (unsigned i = 0; ok && i < command->boxes->len; i++)
        ok = part_keep_box(part, boxes[i]);
    return ok;
}

static char temporary[PATH_MAX + sizeof "-new-XXXXXXXX"];

static bool fill(struct part *part, bsb_engine *engine, const char *name, struct extraction *report)
{
    /* The engine's path is absolute, and is the name with an ending. */
    const char *made = bsb_engine_path(engine);
    g_autofree char *path = g_strndup(made, strlen(made) - strlen(temporary) + strlen(name));
    struct scope target = {.engine = engine, .writes = true};
    if (!engine_ok(bsb_handle_open(engine, BSB_WRITE, &target.handle)))
        return false;
    if (extract(part, &target, path, report))
        return engine_ok(bsb_handle_close(target.handle));
    bsb_handle_abort(target.handle);
    return false;
}

static void end_on_damage(const char *cause)
{
    unlink(temporary);
    watchdog_report(cause);
    _exit(EXIT_FAILURE);
}

/* The network keeps the permissions of the file that it replaces. */
static bool reserve_temporary(const struct command *command)
{
    mode_t mode = DEFFILEMODE & openness_limit(command->network, temporary);
    FD_AUTO int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return fd >= 0 || fail_errno("cannot create a file beside it");
}

static bool write_network(const struct command *command, struct part *part,
                          struct extraction *report)
{
    const char *name = command->operands[0];
    g_snprintf(temporary, sizeof temporary, "%s-new-%08x", name, g_random_int());
    if (!reserve_temporary(command))
        return false;
    watchdog_set_ending(end_on_damage);
    struct command own = *command;
    own.network = temporary;
    AUTO_RESULT bsb_network_info *info = NULL;
    bsb_engine *engine =
        ASK(part->source, bsb_network_describe, &info) ? command_open(&own, true) : NULL;
    bool made =
        engine && engine_ok(bsb_network_create(
                      engine, isnan(info->chunk_size[0]) ? NULL : info->chunk_size, BSB_OVERWRITE));
    bool ok = made && fill(part, engine, name, report) && part_progress(part, name, 1, 1) &&
              engine_ok(bsb_network_move(engine, name, 0));
    if (!ok && (!made || bsb_network_remove(engine, 0) != BSB_OK))
        unlink(temporary);
    bsb_engine_close(engine);
    return ok;
}

static bool on_progress(const char *step, uint64_t done, uint64_t total, void *progress)
{
    return progress_draw(step, done, total, progress) && !signals_caught(NULL);
}

static void print_report(const struct command *command, const struct extraction *report)
{
    g_autoptr(GString) out = g_string_new("kept ");
    g_string_append(put_count(out, report->cells.kept, NULL), " of ");
    g_string_append(put_count(out, report->cells.total, "cell"), " and ");
    g_string_append(put_count(out, report->connections.kept, NULL), " of ");
    puts(put_count(out, report->connections.total, "connection")->str);
    if (report->dangling)
        fprintf(stderr, "bsbfs: %s: warning: left out %s to cells that do not exist\n",
                command->network,
                put_count(g_string_truncate(out, 0), report->dangling, "connection")->str);
}

int command_extract(const struct command *command)
{
    g_autofree double(*boxes)[6] = g_malloc0_n(command->boxes->len, sizeof *boxes);
    for (unsigned i = 0; i < command->boxes->len; i++)
        if (!parse_box(command->boxes->pdata[i], boxes[i]))
            return command_misused("--box takes X0,Y0,Z0,X1,Y1,Z1, where each of the first three "
                                   "is below its upper bound");
    if (!all_have_value(command->drops) || !all_have_value(command->dropped_labels))
        return command_misused("--drop takes TYPE=FILE, and --drop-label TYPE=LABEL");
    struct command about_new = {.network = command->operands[0]};
    if (lstat(about_new.network, &(struct stat){0}) == 0) {
        failure_set(EEXIST, "the file exists");
        return command_fail(&about_new, NULL);
    }
    g_autoptr(View) view = command_view(command, false, true);
    if (!view)
        return command_fail(command, NULL);
    struct scope source = scope_pinned(view);
    struct progress progress = progress_new("extracting");
    struct extraction report;
    g_autoptr(Part) part =
        part_new(&source, (bsb_observer){.progress = on_progress, .user = &progress});
    bool is_cut = part && cut(command, part, (const double(*)[6])boxes);
    signals_catch();
    bool ok = is_cut && write_network(command, part, &report);
    progress_erase(&progress);
    if (ok) {
        print_report(command, &report);
        return EXIT_SUCCESS;
    }
    int status = command_fail(is_cut ? &about_new : command, NULL);
    signals_raise();
    return status;
}
