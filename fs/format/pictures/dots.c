/* Groups of points in the panels of a figure: somata, or synapses. */
#include "base/hash.h"
#include "format/pictures/figure.h"
#include "format/printers/text.h"

#include <math.h>

/* In each panel. The longest mark takes 40 bytes, so a figure stays under 2 MB. */
enum { MAX_DOTS = 15000 };

/* A reservoir that is also shuffled, so that any first part of it is an even sample too. */
void dots_add(struct dots *dots, const double xyz[3])
{
    dots->total++;
    if (!is_drawable(xyz))
        return;
    bounds_add(&dots->bounds, xyz);
    uint64_t seen = dots->bounds.points;
    uint64_t slot = hash_number(0, seen) % seen;
    if (slot >= MAX_DOTS)
        return;
    if (!dots->kept)
        dots->kept = g_array_new(false, true, sizeof(double[3]));
    g_array_set_size(dots->kept, (unsigned)MIN(seen, MAX_DOTS));
    double(*kept)[3] = (void *)dots->kept->data;
    if (seen <= MAX_DOTS)
        memmove(kept[seen - 1], kept[slot], sizeof *kept);
    memcpy(kept[slot], xyz, sizeof *kept);
}

void dots_clear(void *item)
{
    struct dots *dots = item;
    g_free(dots->name);
    g_clear_pointer(&dots->kept, g_array_unref);
}

static const struct dots *group_at(const GArray *groups, size_t index)
{
    return &g_array_index(groups, struct dots, index);
}

void dots_bound(struct bounds *bounds, const GArray *groups)
{
    for (size_t i = 0; i < groups->len; i++)
        if (group_at(groups, i)->kept) {
            bounds_add(bounds, group_at(groups, i)->bounds.low);
            bounds_add(bounds, group_at(groups, i)->bounds.high);
        }
}

static int larger_first(const void *first, const void *second, void *groups)
{
    size_t a = *(const size_t *)first;
    size_t b = *(const size_t *)second;
    uint64_t own = group_at(groups, a)->total;
    uint64_t other = group_at(groups, b)->total;
    return own != other ? (own < other) - (own > other) : (a > b) - (a < b);
}

static size_t *order_by_size(const GArray *groups)
{
    size_t *order = g_new(size_t, groups->len + 1);
    for (size_t i = 0; i < groups->len; i++)
        order[i] = i;
    qsort_r(order, groups->len, sizeof *order, larger_first, (void *)groups);
    return order;
}

size_t *dots_choose_marks(const GArray *groups)
{
    g_autofree size_t *order = order_by_size(groups);
    size_t *marks = g_new0(size_t, groups->len + 1);
    for (size_t i = LAST_MARK; i < groups->len; i++)
        marks[order[i]] = LAST_MARK;
    for (size_t i = 0, next = 0; i < groups->len; i++)
        marks[i] = marks[i] ? marks[i] : next++;
    return marks;
}

/* The most dots of any one group, so that small groups are shown whole. */
static uint64_t share_of_dots(const GArray *groups)
{
    for (uint64_t share = MAX_DOTS;; share = share * 19 / 20) {
        uint64_t sum = 0;
        for (size_t i = 0; i < groups->len; i++)
            sum += MIN(group_at(groups, i)->bounds.points, share);
        if (sum <= MAX_DOTS)
            return share;
    }
}

static void draw_group(const struct figure *figure, const struct dots *dots, struct mark mark,
                       uint64_t shown)
{
    const double(*kept)[3] = (const void *)dots->kept->data;
    double size = shown < 100 ? 5.5 : shown < 1000 ? 3.5 : shown < 5000 ? 2.5 : 1.5;
    size = shape_is_solid(mark.shape) ? size : 2 * ceil(size / 2) + 2;
    marks_begin(figure->out, mark, size);
    for (size_t side = 0; side < SIDES; side++)
        for (size_t i = 0; i < shown; i++)
            marks_add(figure->out, mark, size, figure_x(figure, side, kept[i][side_axes[side][0]]),
                      figure_y(figure, side, kept[i][side_axes[side][1]]));
    marks_end(figure->out);
}

static void put_legend(struct figure *figure, size_t mark, const char *name, uint64_t total,
                       uint64_t shown)
{
    g_autoptr(GString) text = g_string_new(name);
    put_count(g_string_append(text, " ("), total, NULL);
    if (shown < total)
        g_string_append(put_count(g_string_append(text, ", "), shown, NULL), " shown");
    figure_legend(figure, mark_of(mark), g_string_append_c(text, ')')->str);
}

void dots_draw(struct figure *figure, const GArray *groups, const size_t *marks)
{
    g_autofree size_t *order = order_by_size(groups);
    uint64_t share = share_of_dots(groups);
    uint64_t rest_total = 0;
    uint64_t rest_shown = 0;
    for (size_t i = 0; i < groups->len; i++) {
        const struct dots *dots = group_at(groups, order[i]);
        if (dots->kept && share)
            draw_group(figure, dots, mark_of(marks[order[i]]), MIN(dots->bounds.points, share));
    }
    for (size_t i = 0; i < groups->len; i++) {
        const struct dots *dots = group_at(groups, i);
        uint64_t shown = MIN(dots->bounds.points, share);
        if (marks[i] < LAST_MARK) {
            put_legend(figure, marks[i], dots->name, dots->total, shown);
            continue;
        }
        rest_total += dots->total;
        rest_shown += shown;
    }
    if (groups->len > LAST_MARK)
        put_legend(figure, LAST_MARK, "others", rest_total, rest_shown);
}
