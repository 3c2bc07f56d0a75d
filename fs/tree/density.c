/* A placement set's plot.svg. It takes two passes over the positions, and keeps none of them. */
#include "tree/summary.h"

typedef void position_fn(struct density *density, const double xyz[3]);

enum { STEP_CELLS = 1 << 15 };

static bool each_position(struct scope *scope, struct content *content, const char *type,
                          uint64_t count, position_fn *take, struct density *density)
{
    bsb_cells cells = {.type = type};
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

bool plot_type(struct scope *scope, struct content *content, const char *type, GString *out)
{
    g_autofree struct density *density = g_new0(struct density, 1);
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &(bsb_cells){.type = type}, &count) ||
        !each_position(scope, content, type, count, density_bound, density) ||
        !each_position(scope, content, type, count, density_count, density))
        return false;
    plot_density(out, density, type, count);
    return true;
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    return plot_type(scope, content, content_node(content)->object, out);
}

bool generate_density_plot(struct scope *scope, const struct node *node, struct source *source)
{
    source->render = render;
    return true;
}
