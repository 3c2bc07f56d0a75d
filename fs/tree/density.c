/* A placement set's plot.svg. It takes two passes over the positions, and keeps none of them. */
#include "format/pictures/plot.h"
#include "view/generator.h"

typedef void position_fn(struct density *density, const double xyz[3]);

enum { STEP_CELLS = 1 << 15 };

static bool each_position(struct scope *scope, struct content *content, uint64_t count,
                          position_fn *take, struct density *density)
{
    bsb_cells cells = node_cells(content_node(content));
    g_autofree double *positions = g_new(double, 3 * MIN(STEP_CELLS, count));
    for (uint64_t first = 0; first < count; first += STEP_CELLS) {
        size_t step = MIN(STEP_CELLS, count - first);
        if (!content_yield(content, scope) ||
            !ASK(scope, bsb_placement_read_positions, &cells, first, step, positions))
            return false;
        for (size_t i = 0; i < step; i++)
            take(density, positions + 3 * i);
    }
    return true;
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    bsb_cells cells = node_cells(content_node(content));
    g_autofree struct density *density = g_new0(struct density, 1);
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &cells, &count) ||
        !each_position(scope, content, count, density_bound, density) ||
        !each_position(scope, content, count, density_count, density))
        return false;
    plot_density(out, density, cells.type, count);
    return true;
}

bool generate_density_plot(struct scope *scope, const struct node *node, struct source *source)
{
    source->render = render;
    return true;
}
