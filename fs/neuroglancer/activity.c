#include "neuroglancer/activity.h"

#include "neuroglancer/tree.h"
#include "results/run_file.h"

bool list_joined_runs(struct scope *scope, const struct node *directory, const struct row *row,
                      struct listing *listing)
{
    g_autoptr(Runs) runs = runs_get(scope);
    for (unsigned i = 0; runs && i < runs->runs->len; i++) {
        const struct run *run = runs->runs->pdata[i];
        if (run->is_joined)
            listing_add(listing, row, run->name, run->name);
    }
    return runs;
}

static bool check_joined(const struct run *run)
{
    return run->is_joined ||
           fail(ENOENT, "the run %s cannot be shown on the network: %s", run->name, run->doubt);
}

/* Without a spike train, all somata would be grey. */
static bool check_shown(const struct run *run)
{
    return check_joined(run) &&
           (run->trains->len ||
            fail(ENOENT, "the run %s has recorded no cell's spikes", run->name));
}

bool run_choose(struct scope *scope, const char *name, struct run **run)
{
    g_autoptr(Runs) runs = runs_get(scope);
    const struct run *chosen = NULL;
    *run = NULL;
    if (!runs)
        return false;
    for (unsigned i = 0; i < runs->runs->len; i++) {
        const struct run *later = runs->runs->pdata[i];
        if (name ? same(name, later->name) : check_shown(later) || !chosen || !check_shown(chosen))
            chosen = later;
    }
    if (!chosen)
        return !name ||
               fail(ENOENT, "there is no run %s: give -o results=PATH, and a name in results/",
                    name);
    return check_shown(chosen) && (*run = run_ref(chosen));
}

struct printer {
    activity_print_fn *print;
    bool sorts_spikes;
};

static bool render(struct scope *scope, struct content *content, GString *out)
{
    const struct run_file *file = run_file_of(content);
    const struct printer *printer = file->own;
    g_autoptr(Activity) activity = activity_for(scope, content, file->run, printer->sorts_spikes);
    return activity && printer->print(scope, content->node, activity, out);
}

bool generate_printed(struct scope *scope, const struct node *node, struct source *source,
                      activity_print_fn *print, bool sorts_spikes)
{
    if (!node->object)
        return print(scope, node, NULL, source_add_bytes(source));
    if (!run_file_generate(scope, node, source, render))
        return false;
    struct run_file *file = source->state;
    struct printer *printer = file->own = g_new(struct printer, 1);
    *printer = (struct printer){print, sorts_spikes};
    file->free_own = g_free;
    return check_joined(file->run);
}

double segment_rate_hz(const struct roster *roster, const struct activity *activity,
                       uint64_t segment)
{
    const struct cell_group *group =
        activity_find_group(activity, roster->types[segment_type(segment)].name);
    const struct recorded_cell *cell =
        group ? group_find_cell(group, (int64_t)segment_cell(segment)) : NULL;
    return cell ? cell_rate_hz(cell) : NAN;
}
