/* `bsbfs diff`. */
#include "whole/diff.h"
#include "base/watchdog.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "format/printers/json.h"
#include "format/printers/text.h"

#include <stdio.h>
#include <unistd.h>

/* As diff(1) has them. */
enum { EXIT_DIFFERENT = 1, EXIT_TROUBLE = 2 };

struct display {
    struct progress progress;
    bool json, begun;
    const char *names[SIDES];
};

static const cJSON *field(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

/* Of a text or a number. */
static const char *word(const cJSON *object, const char *name)
{
    return field(object, name) ? field(object, name)->valuestring : NULL;
}

static uint64_t number(const cJSON *object, const char *name)
{
    return g_ascii_strtoull(word(object, name), NULL, 10);
}

static void put_values(GString *out, const cJSON *object)
{
    const char *before = ": ";
    for (const char *const *side = (const char *[]){"a", "b", NULL}; *side; side++) {
        if (field(object, *side)) {
            json_print_line(g_string_append(out, before), field(object, *side));
            before = " -> ";
        }
    }
}

static void print_line(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *line = one_line(valid);
    puts(line);
}

static void print_sample(const struct display *display, const cJSON *difference, const char *name)
{
    const cJSON *sample = field(difference, name);
    if (!sample)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "  %s:", name);
    if (field(sample, "id")) {
        g_string_append_printf(out, " %s %s", word(difference, "unit"), word(sample, "id"));
        if (field(sample, "id_in_b"))
            g_string_append_printf(out, " (%s in %s)", word(sample, "id_in_b"),
                                   display->names[SIDE_B]);
        if (field(sample, "column"))
            g_string_append_printf(out, cJSON_IsString(field(sample, "column")) ? ", %s" : ", [%s]",
                                   word(sample, "column"));
        put_values(out, sample);
    } else {
        for (const cJSON *item = sample->child; item; item = item->next)
            g_string_append_printf(out, " %s %s%s", item->string, item->valuestring,
                                   item->next ? "," : "");
    }
    print_line(out->str);
}

static void print_text(const struct display *display, const cJSON *difference)
{
    g_autoptr(GString) out = g_string_new(word(difference, "path"));
    const char *side = word(difference, "only_in");
    if (field(difference, "what"))
        g_string_append_printf(out, ": %s", word(difference, "what"));
    if (field(difference, "count"))
        put_count(g_string_append(out, ": "), number(difference, "count"), NULL);
    if (field(difference, "of")) {
        put_count(g_string_append(out, " of "), number(difference, "of"), word(difference, "unit"));
        g_string_append(out, number(difference, "count") == 1 ? " differs" : " differ");
    }
    if (side)
        g_string_append_printf(out, "%s only in %s", field(difference, "count") ? "" : ":",
                               display->names[same(side, "b")]);
    if (field(difference, "matched_by"))
        g_string_append_printf(out, ", by %s", word(difference, "matched_by"));
    if (field(difference, "offset"))
        g_string_append_printf(out, ": differs from offset %s", word(difference, "offset"));
    put_values(out, difference);
    print_line(out->str);
    print_sample(display, difference, "first");
    print_sample(display, difference, "largest");
}

static void print_json(const char *before, const cJSON *value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) strict = g_string_new(before);
    json_print_line(text, value);
    json_put_strict(strict, text->str);
    fputs(strict->str, stdout);
}

static void on_difference(const cJSON *difference, void *user)
{
    struct display *display = user;
    progress_erase(&display->progress);
    if (display->json) {
        print_json(display->begun ? ",\n  " : "{\"differences\": [\n  ", difference);
        /* Progress would write over this line, which has no end yet. */
        display->progress.terminal &= !isatty(STDOUT_FILENO);
    } else {
        print_text(display, difference);
    }
    display->begun = true;
}

static struct view *open_side(const struct command *command, const char *name, struct scope *scope)
{
    struct command own = *command;
    own.network = name;
    struct view *view = command_view(&own, false, true);
    if (view)
        *scope = scope_pinned(view);
    else
        command_fail(&own, NULL);
    return view;
}

/* Status 1 would say that the networks differ. */
static void end_on_damage(const char *cause)
{
    static const char line[] = "bsbfs: it can also be the second network, so check both\n";
    watchdog_report(cause);
    (void)!write(STDERR_FILENO, line, sizeof line - 1);
    _exit(EXIT_TROUBLE);
}

int command_diff(const struct command *command)
{
    watchdog_set_ending(end_on_damage);
    struct display display = {progress_new("comparing"), command->json,
                              .names = {command->network, command->operands[0]}};
    struct diff diff = {.report = on_difference,
                        .user = &display,
                        .observer = {.progress = progress_draw, .user = &display.progress}};
    g_autoptr(View) a = open_side(command, display.names[SIDE_A], &diff.scopes[SIDE_A]);
    g_autoptr(View) b = a ? open_side(command, display.names[SIDE_B], &diff.scopes[SIDE_B]) : NULL;
    /* From here on, a message of the engine must itself say which file it is about. */
    failure_set_network("");
    bool ok = b && diff_networks(&diff);
    progress_erase(&display.progress);
    if (command->json) {
        g_autoptr(cJSON) end =
            ok ? cJSON_CreateBool(!diff.differences) : json_text(failure_current()->message);
        fputs(display.begun ? "\n], " : "{\"differences\": [], ", stdout);
        print_json(ok ? "\"equal\": " : "\"error\": ", end);
        puts("}");
    }
    ok = ok && ((fflush(stdout) == 0 && !ferror(stdout)) || fail_errno("cannot write the output"));
    if (!ok && b) {
        g_autofree char *line = one_line(failure_current()->message);
        fprintf(stderr, "bsbfs: %s\n", line);
    }
    return !ok ? EXIT_TROUBLE : diff.differences ? EXIT_DIFFERENT : EXIT_SUCCESS;
}
