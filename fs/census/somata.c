/* Postsynaptic cells are sorted into boxes as wide as the last bin reaches, so a presynaptic cell
 * is held only against those in the 27 boxes around it. A sample takes every so many of the one and
 * of the other, from seeded starts, and lets each stand for those that it passes over. */
#include "census/somata.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "view/content.h"

enum { STEP_CELLS = 1 << 15, MAX_BOXES = 64, TASK_PAIRS = 1 << 20 };
enum { SAMPLED_PAIRS = 1 << 24, SAMPLED_CELLS = 1 << 16 };
#define MAX_EXACT_PAIRS 1e8

bool somata_read(struct scope *scope, struct content *content, const char *type, uint64_t count,
                 struct somata *somata)
{
    somata->count = count;
    if (!(somata->positions = allocate(count, sizeof *somata->positions)))
        return false;
    for (uint64_t first = 0; first < count; first += STEP_CELLS)
        if (!content_yield(content, scope) ||
            !ASK(scope, bsb_placement_read_positions, &(bsb_cells){.type = type}, first,
                 MIN(count - first, STEP_CELLS), somata->positions[first]))
            return false;
    for (uint64_t id = 0; id < count; id++)
        if (is_drawable(somata->positions[id]))
            bounds_add(&somata->bounds, somata->positions[id]);
        else
            somata->positions[id][0] = NAN;
    return true;
}

struct soma {
    double xyz[3];
    uint64_t id;
};

struct search {
    struct content *content;
    const struct somata *pre, *post;
    const struct distances *distances;
    double box_um[3];
    int64_t boxes[3];
    uint32_t *starts; /* of each box among the sorted, with z running fastest */
    struct soma *sorted;
    uint64_t pre_stride, most_posts, task_cells;
    _Atomic uint64_t next_cell;
    _Atomic uint64_t possible[MAX_DISTANCE_BINS];
};

/* Far outside, it is two boxes beyond the last. */
static int64_t box_along(const struct search *search, const double xyz[3], size_t axis)
{
    double box = floor((xyz[axis] - search->post->bounds.low[axis]) / search->box_um[axis]);
    return (int64_t)CLAMP(box, -2, MAX_BOXES + 2);
}

static int64_t box_at(const struct search *search, int64_t x, int64_t y, int64_t z)
{
    return (x * search->boxes[1] + y) * search->boxes[2] + z;
}

static int64_t box_of(const struct search *search, const double xyz[3])
{
    return box_at(search, box_along(search, xyz, 0), box_along(search, xyz, 1),
                  box_along(search, xyz, 2));
}

static bool sort_into_boxes(struct search *search)
{
    const struct somata *post = search->post;
    /* A little wider, so that no rounding loses a neighbour. */
    double reach = (double)(search->distances->bins * search->distances->width_um) + 1;
    for (size_t k = 0; k < 3; k++) {
        search->box_um[k] = MAX(reach, (post->bounds.high[k] - post->bounds.low[k]) / MAX_BOXES);
        search->boxes[k] = box_along(search, post->bounds.high, k) + 1;
    }
    size_t boxes = (size_t)box_at(search, search->boxes[0], 0, 0);
    search->starts = g_new0(uint32_t, boxes + 1);
    if (!(search->sorted = allocate(post->bounds.points, sizeof *search->sorted)))
        return false;
    for (uint64_t id = 0; id < post->count; id++)
        if (!isnan(post->positions[id][0]))
            search->starts[box_of(search, post->positions[id])]++;
    for (size_t box = 0; box < boxes; box++)
        search->starts[box + 1] += search->starts[box];
    for (uint64_t id = 0; id < post->count; id++) {
        const double *xyz = post->positions[id];
        if (!isnan(xyz[0]))
            search->sorted[--search->starts[box_of(search, xyz)]] =
                (struct soma){{xyz[0], xyz[1], xyz[2]}, id};
    }
    return true;
}

struct range {
    uint64_t first, end;
};

/* Boxes that follow each other along z are one range. Returns how many ranges there are. */
static size_t find_neighbours(const struct search *search, const double xyz[3],
                              struct range ranges[9])
{
    int64_t low[3];
    int64_t end[3];
    size_t count = 0;
    for (size_t k = 0; k < 3; k++) {
        low[k] = MAX(box_along(search, xyz, k) - 1, 0);
        end[k] = MIN(box_along(search, xyz, k) + 2, search->boxes[k]);
    }
    for (int64_t x = low[0]; x < end[0] && low[2] < end[2]; x++)
        for (int64_t y = low[1]; y < end[1]; y++)
            ranges[count++] = (struct range){search->starts[box_at(search, x, y, low[2])],
                                             search->starts[box_at(search, x, y, end[2])]};
    return count;
}

static void count_around(const struct search *search, uint64_t id, uint64_t *possible)
{
    const double *xyz = search->pre->positions[id];
    double width = (double)search->distances->width_um;
    double reach = width * (double)search->distances->bins;
    uint64_t itself = search->pre == search->post ? id : UINT64_MAX;
    struct range ranges[9];
    size_t count = isnan(xyz[0]) ? 0 : find_neighbours(search, xyz, ranges);
    uint64_t neighbours = 0;
    for (size_t i = 0; i < count; i++)
        neighbours += ranges[i].end - ranges[i].first;
    uint64_t stride = neighbours / search->most_posts + 1;
    uint64_t skip = hash_number(1, id) % stride;
    for (size_t i = 0; i < count; i++) {
        uint64_t at = ranges[i].first + skip;
        for (; at < ranges[i].end; at += stride) {
            const struct soma *soma = &search->sorted[at];
            double um = sqrt(squared_distance(xyz, soma->xyz));
            /* Of whole numbers, the quotient is never rounded into the next bin. */
            size_t bin = (size_t)(int)((double)(int64_t)MIN(um, reach) / width);
            possible[bin] += soma->id == itself ? 0 : stride;
        }
        skip = at - ranges[i].end;
    }
}

static bool work(void *user, unsigned thread, const _Atomic bool *failed)
{
    struct search *search = user;
    uint64_t cells = search->pre->count;
    uint64_t task = search->task_cells * search->pre_stride;
    uint64_t possible[MAX_DISTANCE_BINS + 1] = {0};
    for (uint64_t first;
         !*failed && (first = atomic_fetch_add(&search->next_cell, task)) < cells;) {
        if (!thread)
            content_progress(search->content, "distances", first, cells);
        if (!interrupt_check())
            return false;
        for (uint64_t start = first; start < first + task; start += search->pre_stride) {
            uint64_t id = start + hash_number(0, start) % search->pre_stride;
            if (id < cells)
                count_around(search, id, possible);
        }
    }
    for (size_t bin = 0; bin < MAX_DISTANCE_BINS; bin++)
        search->possible[bin] += possible[bin] * search->pre_stride;
    return true;
}

bool somata_count_pairs(struct scope *scope, struct content *content, const struct somata *pre,
                        const struct somata *post, struct distances *distances)
{
    struct search search = {
        content, pre, post, distances, .pre_stride = 1, .most_posts = UINT64_MAX};
    distances->is_sampled =
        (double)pre->count * ((double)post->count - (pre == post)) > MAX_EXACT_PAIRS;
    if (distances->is_sampled) {
        search.pre_stride = pre->count / SAMPLED_CELLS + 1;
        search.most_posts = SAMPLED_PAIRS / (pre->count / search.pre_stride);
    }
    search.task_cells = TASK_PAIRS / MIN(search.most_posts, post->count) + 1;
    unsigned threads = threads_for(pre->count / search.pre_stride / search.task_cells);
    bool ok = sort_into_boxes(&search) && content_share_out(content, scope, threads, work, &search);
    /* A sample can miss the few pairs of a bin, but the connected ones are there. */
    for (size_t bin = 0; bin < distances->bins; bin++)
        distances->possible[bin] = MAX(search.possible[bin], distances->connected[bin]);
    g_free(search.starts);
    g_free(search.sorted);
    return ok;
}
