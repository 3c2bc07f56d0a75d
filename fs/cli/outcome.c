#include "cli/outcome.h"

#include "edit/objects.h"
#include "format/printers/text.h"

#include <stdio.h>
#include <unistd.h>

/* What is damaged can still be replaced or removed. */
static bool measure(struct scope *scope, const struct node *node, struct amount_of *amount)
{
    bool known = object_count(scope, node, &amount->count);
    amount->state = known ? AMOUNT_KNOWN : failed_with(ENOENT) ? AMOUNT_ABSENT : AMOUNT_UNREADABLE;
    return amount->state != AMOUNT_UNREADABLE || failed_on_damage();
}

static GString *put_amount(GString *out, const struct amount_of *amount, const char *unit)
{
    return amount->state == AMOUNT_KNOWN
               ? put_count(out, amount->count, unit)
               : g_string_append(out, amount->state == AMOUNT_ABSENT ? "nothing" : "damaged data");
}

static bool before(struct scope *scope, void *user)
{
    struct outcome *outcome = user;
    const struct amount_of *had = &outcome->before;
    if (!outcome->is_told && !outcome->may_be_cut_short)
        return true;
    if (!measure(scope, outcome->node, &outcome->before))
        return false;
    bool is_empty = had->state == AMOUNT_ABSENT || (had->state == AMOUNT_KNOWN && !had->count);
    if (is_empty || !outcome->may_be_cut_short)
        return true;
    g_autoptr(GString) amount = put_amount(g_string_new(NULL), had, object_unit(outcome->node));
    return fail(EINVAL,
                "this would replace %s from a pipe, which cannot say that it ended early; give a "
                "file, or --replace",
                amount->str);
}

static bool after(struct scope *scope, void *user)
{
    struct outcome *outcome = user;
    outcome->has_happened = true;
    return !outcome->is_told || measure(scope, outcome->node, &outcome->after);
}

void outcome_watch(struct outcome *outcome, struct view *view, const struct command *command)
{
    *outcome = (struct outcome){.is_told = command->dry_run || isatty(STDOUT_FILENO)};
    view->policy = (struct write_policy){command->force, command->dry_run, before,
                                         after,          outcome,          g_string_new(NULL)};
}

bool outcome_check_early(struct outcome *outcome, struct view *view)
{
    SCOPE(scope);
    return !outcome->may_be_cut_short || (scope_read(&scope, view) && before(&scope, outcome));
}

static void print(const struct outcome *outcome, const GString *details)
{
    const char *unit = object_unit(outcome->node);
    g_autoptr(GString) text = put_amount(g_string_new(NULL), &outcome->before, unit);
    g_string_append(text, ", now ");
    if (outcome->after.state == AMOUNT_ABSENT)
        g_string_append(text, "removed");
    else
        put_amount(text, &outcome->after, outcome->before.state == AMOUNT_KNOWN ? NULL : unit);
    g_autofree char *line = one_line(g_string_append(text, details->str)->str);
    puts(line);
}

void outcome_finish(struct outcome *outcome, struct view *view, bool ok)
{
    if (ok && outcome->is_told && outcome->has_happened)
        print(outcome, view->policy.told);
    else if (ok && outcome->is_told)
        puts("no rows, so nothing changes");
    g_string_free(view->policy.told, true);
    view->policy = (struct write_policy){0};
    g_clear_pointer(&outcome->node, node_unref);
}
