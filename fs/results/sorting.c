/* One pass counts the spikes of each group in each slice of time, and another puts them in their
 * slices. Each slice is then small enough to be sorted within the processor's cache. */
#include "results/sorting.h"

#include "base/interrupt.h"
#include "base/io.h"
#include "results/trains.h"
#include "view/threads.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { SLICE_SPIKES = 512, MAX_SLICES_OF_GROUP = 1 << 14, MAX_SLICES = 1 << 20 };

struct sorting {
    const struct activity *activity;
    struct spike *spikes;
    uint32_t *groups; /* of each cell, closer together than the cells have them */
    size_t slices;    /* of each group */
    double slices_per_ms;
    uint64_t *next, *ends; /* of each slice */
    _Atomic size_t next_slice;
};

static size_t slice_of(const struct sorting *sorting, struct spike spike)
{
    double place = (spike.time_ms - sorting->activity->start_ms) * sorting->slices_per_ms;
    return sorting->groups[spike.cell] * sorting->slices +
           (size_t)CLAMP(place, 0, (double)(sorting->slices - 1));
}

static bool count_spikes(struct spikes batch, void *user)
{
    struct sorting *sorting = user;
    for (size_t i = 0; i < batch.count; i++)
        sorting->ends[slice_of(sorting, batch.spikes[i])]++;
    return true;
}

static bool place_spikes(struct spikes batch, void *user)
{
    struct sorting *sorting = user;
    for (size_t i = 0; i < batch.count; i++) {
        size_t slice = slice_of(sorting, batch.spikes[i]);
        if (sorting->next[slice] == sorting->ends[slice])
            return fail(ESTALE, "%s: it has changed while it was read",
                        sorting->activity->run->file->path);
        sorting->spikes[sorting->next[slice]++] = batch.spikes[i];
    }
    return true;
}

static int compare_spikes(const void *first, const void *second)
{
    const struct spike *a = first;
    const struct spike *b = second;
    if (a->time_ms != b->time_ms)
        return a->time_ms < b->time_ms ? -1 : 1;
    uint64_t own = (uint64_t)a->cell << 32 | a->train;
    uint64_t other = (uint64_t)b->cell << 32 | b->train;
    return (own > other) - (own < other);
}

static uint64_t slice_start(const struct sorting *sorting, size_t slice)
{
    return slice ? sorting->ends[slice - 1] : 0;
}

static bool sort_slices(void *user, unsigned thread, const _Atomic bool *failed)
{
    struct sorting *sorting = user;
    size_t count = sorting->slices * sorting->activity->group_count;
    for (size_t slice; !*failed && (slice = sorting->next_slice++) < count;) {
        uint64_t start = slice_start(sorting, slice);
        if (slice % SLICE_SPIKES == 0 && !interrupt_check())
            return false;
        qsort(sorting->spikes + start, sorting->ends[slice] - start, sizeof(struct spike),
              compare_spikes);
    }
    return true;
}

/* What is known of a cell's latest time. A train's spikes at one time follow each other. */
struct latest {
    double time_ms;
    uint32_t first_train, train, in_train, kept;
};

/* Keeps as many spikes of a cell at one time as any one train has. Gives their number. */
static size_t drop_repeats(const struct activity *activity, struct spike *spikes, size_t count,
                           struct latest *cells)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct latest *latest = &cells[spikes[i].cell];
        if (!latest->kept ||
            !trains_repeat(activity, latest->first_train, latest->time_ms, spikes[i]))
            *latest = (struct latest){spikes[i].time_ms, spikes[i].train, .train = spikes[i].train};
        latest->in_train = latest->train == spikes[i].train ? latest->in_train + 1 : 1;
        latest->train = spikes[i].train;
        if (latest->in_train > latest->kept) {
            latest->kept++;
            spikes[kept++] = spikes[i];
        }
    }
    return kept;
}

/* The room is taken at once, as a full disk would otherwise end the process. */
static bool map_room(const struct view *view, struct sorted_spikes *sorted, size_t bytes)
{
    FD_AUTO int fd = io_stage(view->staging);
    if (fd < 0)
        return false;
    int error = posix_fallocate(fd, 0, (off_t)bytes);
    void *room = error ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (room == MAP_FAILED)
        return fail(
            error ? error : errno,
            "cannot get %zu MB in %s to sort the spikes: %s; -o staging= names another folder",
            bytes / 1000000 + 1, view->staging, g_strerror(error ? error : errno));
    sorted->all = room;
    sorted->bytes = bytes;
    return true;
}

static bool sort(struct sorting *sorting, struct sorted_spikes *sorted, uint64_t total)
{
    const struct activity *activity = sorting->activity;
    for (size_t i = 0; i < activity->cell_count; i++)
        sorting->groups[i] = activity->cells[i].group;
    if (!trains_read(activity, count_spikes, sorting) ||
        !map_room(activity->view, sorted, total * sizeof(struct spike)))
        return false;
    for (size_t i = 0; i < sorting->slices * activity->group_count; i++) {
        sorting->next[i] = slice_start(sorting, i);
        sorting->ends[i] += sorting->next[i];
    }
    sorting->spikes = sorted->all;
    g_autofree struct latest *cells = allocate(activity->cell_count, sizeof *cells);
    if (!cells || !trains_read(activity, place_spikes, sorting) ||
        !threads_run(threads_for(sorting->slices / SLICE_SPIKES), sort_slices, sorting))
        return false;
    for (size_t i = 0; i < activity->group_count; i++) {
        uint64_t start = slice_start(sorting, i * sorting->slices);
        size_t count = slice_start(sorting, (i + 1) * sorting->slices) - start;
        sorted->of_groups[i] = (struct spikes){
            sorted->all + start, activity->is_in_order
                                     ? count
                                     : drop_repeats(activity, sorted->all + start, count, cells)};
    }
    return true;
}

struct sorted_spikes *spikes_sort(const struct activity *activity)
{
    size_t group_count = activity->group_count;
    struct sorted_spikes *sorted = g_malloc0(sizeof *sorted + group_count * sizeof(struct spikes));
    uint64_t total = 0;
    for (unsigned i = 0; i < activity->run->trains->len; i++)
        total += ((const bsb_recording *)activity->run->trains->pdata[i])->length;
    if (!total || !group_count)
        return sorted;
    size_t slices =
        MIN(MIN(total / SLICE_SPIKES, MAX_SLICES_OF_GROUP), MAX_SLICES / group_count) + 1;
    g_autofree uint32_t *groups = allocate(activity->cell_count, sizeof *groups);
    g_autofree uint64_t *places = allocate(2 * slices * group_count, sizeof *places);
    struct sorting sorting = {
        activity,
        .groups = groups,
        .slices = slices,
        .slices_per_ms = (double)slices / MAX(activity->stop_ms - activity->start_ms, SAME_TIME_MS),
        .next = places,
        .ends = places ? places + slices * group_count : NULL};
    if (groups && places && sort(&sorting, sorted, total))
        return sorted;
    sorted_spikes_free(sorted);
    return NULL;
}

void sorted_spikes_free(struct sorted_spikes *sorted)
{
    if (sorted->all)
        munmap(sorted->all, sorted->bytes);
    g_free(sorted);
}
