#include "results/activity.h"

#include "base/interrupt.h"
#include "results/sorting.h"
#include "results/trains.h"

#include <inttypes.h>

/* Sorted spikes lie in a file. At this rate the view's caches keep a few gigabytes of them. */
enum { STAGED_PER_BYTE = 32 };

static size_t count_before(struct spikes all, double time_ms)
{
    size_t low = 0;
    for (size_t high = all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all.spikes[middle].time_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct spikes activity_spikes(const struct activity *activity, const struct cell_group *group,
                              double from_ms, double to_ms)
{
    const struct sorted_spikes *sorted = activity->sorted;
    g_assert(sorted);
    struct spikes all = sorted->of_groups[group - activity->groups];
    size_t first = count_before(all, from_ms);
    size_t end = count_before(all, to_ms);
    return first < end ? (struct spikes){all.spikes + first, end - first} : (struct spikes){0};
}

bool activity_each_spike(const struct activity *activity, spikes_fn *take, void *user)
{
    if (activity->is_in_order)
        return trains_read(activity, take, user);
    for (size_t i = 0; i < activity->group_count; i++)
        if (!take(activity_spikes(activity, &activity->groups[i], -INFINITY, INFINITY), user))
            return false;
    return true;
}

static void add_interval(struct recorded_cell *cell, double interval_ms)
{
    if (!cell_intervals(cell))
        cell->first_interval_ms = (float)interval_ms;
    double excess_ms = interval_ms - cell->first_interval_ms;
    cell->squares += excess_ms * excess_ms;
}

/* It stops at the first spike that shows that the trains are not in order. */
static bool tally(struct spikes batch, void *user)
{
    enum { AHEAD = 24 };
    struct activity *activity = user;
    bool checks = activity->is_in_order;
    for (size_t i = 0; i < batch.count; i++) {
        struct spike spike = batch.spikes[i];
        struct recorded_cell *cell = &activity->cells[spike.cell];
        __builtin_prefetch(
            &activity->cells[batch.spikes[MIN(i + AHEAD, batch.count - 1)].cell].spikes);
        double interval_ms = spike.time_ms - cell->last_ms;
        bool changes_train = spike.train != cell->last_train;
        if (checks && cell->spikes &&
            (interval_ms < 0 ||
             (changes_train && trains_repeat(activity, cell->last_train, cell->last_ms, spike))))
            return activity->is_in_order = false;
        if (cell->spikes == 0) {
            cell->first_ms = spike.time_ms;
        } else if (changes_train && trains_have_gap(activity, spike)) {
            cell->first_ms += interval_ms;
            cell->left_out++;
        } else {
            add_interval(cell, interval_ms);
        }
        cell->spikes++;
        cell->last_ms = spike.time_ms;
        cell->last_train = spike.train;
    }
    return true;
}

static bool sort(struct activity *activity)
{
    struct sorted_spikes *sorted = spikes_sort(activity);
    activity->sorted = sorted;
    return sorted;
}

static bool tally_sorted(struct activity *activity)
{
    for (size_t i = 0; i < activity->cell_count; i++) {
        activity->cells[i].spikes = 0;
        activity->cells[i].squares = 0;
        activity->cells[i].left_out = 0;
    }
    return sort(activity) && activity_each_spike(activity, tally, activity);
}

static void activity_clear(void *box)
{
    struct activity *activity = box;
    for (size_t i = 0; i < activity->group_count; i++)
        g_array_unref(activity->groups[i].windows);
    g_free(activity->groups);
    free(activity->cells);
    g_hash_table_unref(activity->rosters);
    g_array_unref(activity->gaps);
    if (activity->sorted)
        sorted_spikes_free(activity->sorted);
    run_unref(activity->run);
}

void activity_unref(struct activity *activity)
{
    g_atomic_rc_box_release_full(activity, activity_clear);
}

static struct activity *activity_new(struct view *view, const struct run *run)
{
    g_autoptr(Activity) activity = g_atomic_rc_box_new(struct activity);
    *activity = (struct activity){view, run_ref(run),
                                  .rosters = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                  .is_in_order = true};
    if (!trains_find_cells(activity))
        return NULL;
    if (!trains_read(activity, tally, activity) &&
        (activity->is_in_order || !tally_sorted(activity)))
        return NULL;
    for (size_t i = 0; i < activity->cell_count; i++)
        activity->groups[activity->cells[i].group].spikes += activity->cells[i].spikes;
    return g_steal_pointer(&activity);
}

size_t activity_bytes(const struct activity *activity)
{
    const struct sorted_spikes *sorted = activity->sorted;
    return activity->cell_count * (sizeof *activity->cells + sizeof(uint32_t)) +
           (sorted ? sorted->bytes / STAGED_PER_BYTE : 0);
}

static struct activity *make_and_keep(struct view *view, const struct run *run, bool sorted,
                                      const char *key)
{
    g_autoptr(Activity) activity = cache_get(view->memos, key);
    if (!activity && !(activity = activity_new(view, run)))
        return NULL;
    if (sorted && !activity->sorted && !sort(activity))
        return NULL;
    cache_put(view->memos, key, activity, activity_bytes(activity), (GDestroyNotify)activity_unref);
    return g_steal_pointer(&activity);
}

struct activity *activity_get(struct view *view, const struct run *run, bool sorted)
{
    struct results_file *file = run->file;
    g_autofree char *key = g_strdup_printf("activity %" PRIx64, run_identity(run));
    g_autoptr(Activity) kept = cache_get(view->memos, key);
    if (kept && (kept->sorted || !sorted))
        return g_steal_pointer(&kept);
    if (!lock_interruptibly(&file->work, true))
        return NULL;
    struct activity *activity = make_and_keep(view, run, sorted, key);
    pthread_rwlock_unlock(&file->work);
    return activity;
}
