/* `bsbfs check` and `bsbfs compact`. */
#include "cli/command.h"

#include "base/watchdog.h"
#include "cli/progress.h"
#include "cli/restart.h"
#include "cli/signals.h"
#include "format/printers/json.h"
#include "format/printers/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const severities[] = {
    [BSB_NOTE] = "note", [BSB_FAULT] = "fault", [BSB_REPAIRED] = "repaired"};

struct display {
    struct progress progress;
    bool json;
    uint64_t findings;         /* that this run has heard */
    struct restarts *restarts; /* NULL in compact */
    cJSON *sizes;
};

static bool on_progress(const char *step, uint64_t done, uint64_t total, void *user)
{
    struct display *display = user;
    if (display->restarts) {
        display->restarts->share = MAX(display->restarts->share, (double)done / (double)total);
        done = (uint64_t)(display->restarts->share * (double)total);
    }
    return progress_draw(step, done, total, &display->progress) && !signals_caught(NULL);
}

/* ---- Output ---- */

static void print_json(const char *before, cJSON *value)
{
    g_autoptr(GString) text = g_string_new(before);
    json_print(text, value);
    cJSON_Delete(value);
    fwrite(text->str, 1, text->len - 1, stdout);
}

static void print_finding(struct display *display, const bsb_finding *finding)
{
    const char *fields[][2] = {{"severity", severities[finding->severity]},
                               {"kind", finding->kind},
                               {"path", finding->path},
                               {"expected", finding->expected},
                               {"found", finding->found}};
    progress_erase(&display->progress);
    if (display->json) {
        fputs(display->restarts->findings ? ",\n  {" : "{\"findings\": [\n  {", stdout);
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            printf("%s\"%s\": ", i ? ", " : "", fields[i][0]);
            print_json("", json_text(fields[i][1]));
        }
        fputs("}", stdout);
        /* Progress would write over this line, which has no end yet. */
        display->progress.terminal &= !isatty(STDOUT_FILENO);
        return;
    }
    g_autofree char *text =
        g_strdup_printf("%s: %s: %s: expected %s, found %s", severities[finding->severity],
                        finding->kind, finding->path, finding->expected, finding->found);
    g_autofree char *line = one_line(text);
    puts(line);
}

/* After a restart the first findings come again. */
static void on_finding(const bsb_finding *finding, void *user)
{
    struct display *display = user;
    if (display->findings++ < display->restarts->findings)
        return;
    print_finding(display, finding);
    fflush(stdout);
    display->restarts->findings++;
}

static void on_measured(const char *path, uint64_t bytes, void *user)
{
    struct display *display = user;
    cJSON_AddNumberToObject(display->sizes, path, (double)bytes);
}

static void print_bytes(const char *label, uint64_t bytes, const bsb_report *report,
                        const char *path)
{
    printf("%-13s %14ju bytes %5.1f%%%s%s\n", label, (uintmax_t)bytes,
           100.0 * (double)bytes / (double)report->file_bytes, *path ? "  " : "", path);
}

static void print_summary(const struct command *command, const bsb_report *report,
                          const cJSON *sizes)
{
    const struct {
        const char *key, *label;
        uint64_t bytes;
    } parts[] = {{"data", "data", report->data_bytes},
                 {"padding", "chunk padding", report->padding_bytes},
                 {"metadata", "metadata", report->metadata_bytes},
                 {"leaked", "leaked space", report->leaked_bytes},
                 {"file", "file", report->file_bytes}};
    uint64_t spare = report->padding_bytes + report->leaked_bytes;
    if (command->json) {
        printf("\"faults\": %ju, \"notes\": %ju, \"repaired\": %ju, \"bytes\": ",
               (uintmax_t)report->faults, (uintmax_t)report->notes, (uintmax_t)report->repaired);
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            printf("%s\"%s\": %ju", i ? ", " : "{", parts[i].key, (uintmax_t)parts[i].bytes);
        printf("}, \"compact_saves\": %ju, \"sets\": {", (uintmax_t)spare);
        for (const cJSON *size = sizes->child; size; size = size->next) {
            print_json(size == sizes->child ? "" : ", ", json_text(size->string));
            printf(": %.0f", size->valuedouble);
        }
        puts("}}");
        return;
    }
    g_autoptr(GString) counts = put_count(g_string_new(NULL), report->faults, "fault");
    fputs(put_count(g_string_append(counts, ", "), report->notes, "note")->str, stdout);
    printf(command->repair ? ", %ju repaired\n" : "\n", (uintmax_t)report->repaired);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        print_bytes(parts[i].label, parts[i].bytes, report, "");
    for (const cJSON *size = sizes->child; size; size = size->next) {
        g_autofree char *path = one_line(size->string);
        print_bytes(size == sizes->child ? "of which" : "", (uint64_t)size->valuedouble, report,
                    path);
    }
    print_bytes("compact saves", spare, report, "");
}

/* ---- The commands ---- */

static bsb_engine *start(const struct command *command, bool writes)
{
    signals_catch();
    bsb_engine *engine = command_open(command, writes);
    if (engine)
        bsb_engine_set_cancel_handler(engine, signals_caught, NULL);
    return engine;
}

static int finish(const struct command *command, bsb_engine *engine, bool ok, int status)
{
    bsb_engine_close(engine);
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (ok && (written || fail_errno("cannot write the output")))
        return status;
    status = command_fail(command, NULL);
    signals_raise();
    return status;
}

static int check(const struct command *command, struct restarts *restarts)
{
    g_autoptr(cJSON) sizes = cJSON_CreateObject();
    struct display display = {progress_new(command->repair ? "repairing" : "checking"),
                              command->json, .restarts = restarts, sizes};
    bsb_check_options options = {sizeof options,
                                 command->repair,
                                 {on_finding, on_progress, &display},
                                 restarts_enter,
                                 on_measured};
    AUTO_RESULT bsb_report *report = NULL;
    bsb_engine *engine =
        restarts_may_go_on(display.restarts) ? start(command, command->repair) : NULL;
    bool ok = engine && engine_ok(bsb_network_check_with(engine, &options, &report));
    watchdog_set_ending(NULL);
    progress_erase(&display.progress);
    if (command->json)
        fputs(display.restarts->findings ? "\n], " : "{\"findings\": [], ", stdout);
    if (ok) {
        print_summary(command, report, sizes);
    } else if (command->json) {
        print_json("\"error\": ", json_text(failure_current()->message));
        puts("}");
    }
    return finish(command, engine, ok, ok && report->faults ? EXIT_FAILURE : EXIT_SUCCESS);
}

int command_check(const struct command *command)
{
    return restarts_supervise(command, check);
}

static intmax_t size_of(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info.st_size : 0;
}

int command_compact(const struct command *command)
{
    struct display display = {.progress = progress_new("compacting")};
    bsb_observer observer = {.progress = on_progress, .user = &display};
    bsb_engine *engine = start(command, true);
    intmax_t before = size_of(command->network);
    bool ok = engine && engine_ok((command->compress ? bsb_network_compress
                                                     : bsb_network_compact)(engine, &observer));
    progress_erase(&display.progress);
    if (ok)
        printf("%jd bytes, now %jd\n", before, size_of(command->network));
    return finish(command, engine, ok, EXIT_SUCCESS);
}
