#include "results/trains.h"

#include "base/interrupt.h"

enum { BATCH_SPIKES = 1 << 14, MAX_TARGETS = 1 << 28 };

static const bsb_recording *train_at(const struct activity *activity, size_t index)
{
    return activity->run->trains->pdata[index];
}

/* One device rounds a time alike at each checkpoint. */
bool trains_repeat(const struct activity *activity, uint32_t train, double time_ms,
                   struct spike spike)
{
    const bsb_recording *a = train_at(activity, train);
    const bsb_recording *b = train_at(activity, spike.train);
    double rounding = a->device == b->device ? 0 : MAX(a->rounding, b->rounding);
    return spike.time_ms - time_ms < time_tolerance_ms(rounding, time_ms);
}

/* Targets mostly have the type of the one before. */
static struct cell_group *group_of(const struct activity *activity, const char *type,
                                   struct cell_group *last)
{
    return last && last->type == type ? last
                                      : (struct cell_group *)activity_find_group(activity, type);
}

/* Adds the ids of a roster to those of their groups. */
static void collect_ids(const struct activity *activity, const bsb_recording *train, GArray **ids)
{
    struct cell_group *group = NULL;
    for (size_t i = 0; i < train->target_count; i++) {
        group = group_of(activity, run_type_of(activity->run, train, i), group);
        g_array_append_val(ids[group - activity->groups], train->targets[i].id);
    }
}

static void sort_distinct(GArray *ids)
{
    uint64_t *values = (uint64_t *)ids->data;
    unsigned kept = 1;
    while (kept < ids->len && values[kept - 1] < values[kept])
        kept++;
    if (kept >= ids->len)
        return;
    g_array_sort(ids, compare_uint64);
    kept = 1;
    for (unsigned i = 1; i < ids->len; i++)
        if (values[i] != values[kept - 1])
            values[kept++] = values[i];
    g_array_set_size(ids, kept);
}

static bool make_cells(struct activity *activity, GArray **ids)
{
    for (size_t i = 0; i < activity->group_count; i++) {
        sort_distinct(ids[i]);
        activity->cell_count += ids[i]->len;
    }
    /* Spikes visit the cells at random, so each gets one line of the processor's cache. */
    struct recorded_cell *cell = activity->cells =
        aligned_alloc(sizeof *cell, (activity->cell_count + 1) * sizeof *cell);
    G_STATIC_ASSERT(sizeof *cell == 64);
    for (uint32_t i = 0; cell && i < activity->group_count; i++) {
        activity->groups[i].cells = cell;
        activity->groups[i].count = ids[i]->len;
        for (unsigned k = 0; k < ids[i]->len; k++)
            *cell++ = (struct recorded_cell){g_array_index(ids[i], int64_t, k), .group = i};
    }
    return cell || fail(ENOMEM, "out of memory for %zu cells", activity->cell_count);
}

static uint32_t *index_roster(const struct activity *activity, const bsb_recording *train)
{
    uint32_t *indices = allocate(train->target_count, sizeof *indices);
    struct cell_group *group = NULL;
    const struct recorded_cell *next = NULL;
    for (size_t i = 0; indices && i < train->target_count; i++, next++) {
        group = group_of(activity, run_type_of(activity->run, train, i), group);
        bool follows = next && next >= group->cells && next < group->cells + group->count &&
                       next->id == train->targets[i].id;
        next = follows ? next : group_find_cell(group, train->targets[i].id);
        indices[i] = (uint32_t)(next - activity->cells);
    }
    return indices;
}

static void add_window(struct cell_group *group, struct window window)
{
    struct window *last =
        group->windows->len ? &g_array_index(group->windows, struct window, group->windows->len - 1)
                            : NULL;
    if (last && last->start_ms == window.start_ms && last->stop_ms == window.stop_ms)
        last->cells += window.cells;
    else
        g_array_append_val(group->windows, window);
}

/* A time in which a cell was not recorded, or which two of its spikes enclose. */
struct gap {
    uint32_t cell;
    double start_ms, stop_ms;
};

/* Those that overlap are equal, as no two gaps in a recording do. */
static int compare_gaps(const void *first, const void *second)
{
    const struct gap *a = first;
    const struct gap *b = second;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return (a->start_ms > b->stop_ms) - (a->stop_ms < b->start_ms);
}

bool trains_have_gap(const struct activity *activity, struct spike spike)
{
    struct gap interval = {spike.cell, activity->cells[spike.cell].last_ms, spike.time_ms};
    const GArray *gaps = activity->gaps;
    return gaps->len && bsearch(&interval, gaps->data, gaps->len, sizeof interval, compare_gaps);
}

/* Only its middle is kept, as a spike can lie at either end. */
static void add_gap(struct activity *activity, uint32_t cell, double start_ms, double stop_ms)
{
    double middle_ms = (start_ms + stop_ms) / 2;
    if (stop_ms - start_ms > time_tolerance_ms(activity->rounding, stop_ms))
        g_array_append_vals(activity->gaps, &(struct gap){cell, middle_ms, middle_ms}, 1);
}

/* Trains come in the order of their start, so each adds only what lies past the others' end. */
static void add_recorded_time(struct activity *activity, const bsb_recording *train,
                              const uint32_t *indices, double *recorded_until)
{
    for (size_t i = 0; i < train->target_count; i++) {
        struct recorded_cell *cell = &activity->cells[indices[i]];
        double start_ms = cell->recorded_ms > 0 ? MAX(train->start_ms, recorded_until[indices[i]])
                                                : train->start_ms;
        if (start_ms >= train->stop_ms)
            continue;
        if (cell->recorded_ms > 0)
            add_gap(activity, indices[i], recorded_until[indices[i]], start_ms);
        cell->recorded_ms += train->stop_ms - start_ms;
        recorded_until[indices[i]] = train->stop_ms;
        add_window(&activity->groups[cell->group], (struct window){start_ms, train->stop_ms, 1});
    }
}

/* A device of BSB 7 says only how many nodes it had. */
static void add_unnamed(struct activity *activity, const bsb_recording *train)
{
    struct cell_group *group = group_of(activity, train->device, NULL);
    if (train->population <= (int64_t)(group->count + group->unnamed))
        return;
    uint64_t more = (uint64_t)train->population - group->count - group->unnamed;
    group->unnamed += more;
    add_window(group, (struct window){train->start_ms, train->stop_ms, more});
}

static bool list_cells(struct activity *activity)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) rosters = g_hash_table_new(NULL, NULL);
    uint64_t targets = 0;
    for (size_t i = 0; i < activity->group_count; i++)
        g_ptr_array_add(ids, g_array_new(false, false, sizeof(int64_t)));
    for (size_t i = 0; i < activity->run->trains->len; i++) {
        const bsb_recording *train = train_at(activity, i);
        if (!train->target_count || !g_hash_table_add(rosters, (void *)train->targets))
            continue;
        if ((targets += train->target_count) > MAX_TARGETS)
            return fail(EIO, "%s: its devices record more than %d cells", activity->run->file->path,
                        MAX_TARGETS);
        collect_ids(activity, train, (GArray **)ids->pdata);
    }
    return make_cells(activity, (GArray **)ids->pdata);
}

bool trains_find_cells(struct activity *activity)
{
    const struct run *run = activity->run;
    activity->gaps = g_array_new(false, false, sizeof(struct gap));
    activity->group_count = run->types->len;
    activity->groups = g_new(struct cell_group, activity->group_count);
    for (size_t i = 0; i < activity->group_count; i++)
        activity->groups[i] = (struct cell_group){
            run->types->pdata[i], .windows = g_array_new(false, false, sizeof(struct window))};
    g_autofree double *recorded_until =
        list_cells(activity) ? allocate(activity->cell_count, sizeof(double)) : NULL;
    for (size_t i = 0; recorded_until && i < run->trains->len; i++) {
        const bsb_recording *train = train_at(activity, i);
        activity->start_ms = i ? activity->start_ms : train->start_ms;
        activity->stop_ms = i ? MAX(activity->stop_ms, train->stop_ms) : train->stop_ms;
        activity->rounding = MAX(activity->rounding, train->rounding);
        uint32_t *indices = g_hash_table_lookup(activity->rosters, train->targets);
        if (!indices && train->target_count) {
            if (!(indices = index_roster(activity, train)))
                return false;
            g_hash_table_insert(activity->rosters, (void *)train->targets, indices);
        }
        add_recorded_time(activity, train, indices, recorded_until);
        if (!run_names_cells(run))
            add_unnamed(activity, train);
    }
    g_array_sort(activity->gaps, compare_gaps);
    return recorded_until;
}

struct batch {
    double times_ms[BATCH_SPIKES];
    int64_t targets[BATCH_SPIKES];
    struct spike spikes[BATCH_SPIKES];
};

bool trains_read(const struct activity *activity, spikes_fn *take, void *user)
{
    g_autofree struct batch *batch = g_new(struct batch, 1);
    for (uint32_t i = 0; i < activity->run->trains->len; i++) {
        const bsb_recording *train = train_at(activity, i);
        const uint32_t *cells = g_hash_table_lookup(activity->rosters, train->targets);
        for (uint64_t first = 0; first < train->length; first += BATCH_SPIKES) {
            size_t count = MIN(train->length - first, BATCH_SPIKES);
            bsb_status status = bsb_results_read_spikes(activity->run->file->results, train, first,
                                                        count, batch->times_ms, batch->targets);
            if (!results_read_ok(activity->view->results, status) || !interrupt_check())
                return false;
            for (size_t k = 0; k < count; k++)
                batch->spikes[k] = (struct spike){batch->times_ms[k], cells[batch->targets[k]], i};
            if (!take((struct spikes){batch->spikes, count}, user))
                return false;
        }
    }
    return true;
}
