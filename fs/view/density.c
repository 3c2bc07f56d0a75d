/* A placement set's plot.svg. It takes two passes over the positions, and keeps none of them. */
#include "format/plot.h"
#include "view/makers.h"

typedef void position_fn(struct density *density, const double xyz[3]);

static bool each_position(struct visit *visit, struct content *content, position_fn *take,
                          struct density *density)
{
    const struct source *source = &content->source;
    size_t step = segment_rows(source);
    g_autofree double *positions = g_new(double, 3 * MIN(step, source->rows));
    for (uint64_t first = 0; first < source->rows; first += step) {
        size_t count = MIN(step, source->rows - first);
        if (!content_breathe(content, visit) || !content_load(content, first, count, positions))
            return false;
        for (size_t i = 0; i < count; i++)
            take(density, positions + 3 * i);
    }
    return true;
}

static bool render(struct visit *visit, struct content *content, GString *out)
{
    g_autofree struct density *density = g_new0(struct density, 1);
    if (!each_position(visit, content, density_bound, density) ||
        !each_position(visit, content, density_count, density))
        return false;
    plot_density(out, density, content->node->object, content->source.rows);
    return true;
}

bool make_density_plot(struct visit *visit, const struct node *node, struct source *source)
{
    source->render = render;
    bool ok = make_positions(visit, node, source);
    g_string_truncate(source->head, 0);
    return ok;
}
