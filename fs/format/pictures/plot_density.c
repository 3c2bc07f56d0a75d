#include "format/pictures/figure.h"
#include "format/printers/text.h"

#include <inttypes.h>
#include <math.h>

static const char *const shades[] = {"#a8cbe8", "#5b9bd0", "#2166ac", "#0a2a5c"};
enum { SHADES = G_N_ELEMENTS(shades) };

/* So few are shown one by one, in the smallest bins. */
enum { FEW_CELLS = 300 };

/* Bins are square, and large enough to hold several cells each. */
static double bin_size(const struct bounds *bounds)
{
    double span = 1;
    for (size_t k = 0; k < 3; k++)
        span = MAX(span, bounds->high[k] - bounds->low[k]);
    double bins = CLAMP(floor(sqrt((double)bounds->points / 8)), 16, BINS);
    return span / (bounds->points < FEW_CELLS ? BINS : bins);
}

static size_t bin_count(const struct bounds *bounds, size_t axis)
{
    return (size_t)CLAMP(round((bounds->high[axis] - bounds->low[axis]) / bin_size(bounds)), 1,
                         BINS);
}

/* Along one axis, bins are stretched a little to fill it: a part of a bin would look sparse. */
static double bin_width(const struct bounds *bounds, size_t axis)
{
    return MAX((bounds->high[axis] - bounds->low[axis]) / (double)bin_count(bounds, axis),
               bin_size(bounds) / 2);
}

void density_bound(struct density *density, const double xyz[3])
{
    bounds_add(&density->bounds, xyz);
}

void density_count(struct density *density, const double xyz[3])
{
    const struct bounds *bounds = &density->bounds;
    size_t bins[3];
    if (!is_drawable(xyz))
        return;
    for (size_t k = 0; k < 3; k++) {
        if (density->widths[k] == 0) {
            density->widths[k] = bin_width(bounds, k);
            density->last_bins[k] = (double)bin_count(bounds, k) - 1;
        }
        bins[k] =
            (size_t)CLAMP((xyz[k] - bounds->low[k]) / density->widths[k], 0, density->last_bins[k]);
    }
    for (size_t side = 0; side < SIDES; side++) {
        uint64_t count =
            ++density->counts[side][bins[side_axes[side][0]]][bins[side_axes[side][1]]];
        density->most = MAX(density->most, count);
    }
}

static void put_shade(const struct figure *figure, const struct density *density, size_t shade,
                      uint64_t low, uint64_t high)
{
    const double *origin = density->bounds.low;
    const double *widths = density->widths;
    g_string_append_printf(figure->out, "<path shape-rendering=\"crispEdges\" fill=\"%s\" d=\"",
                           shades[shade]);
    for (size_t side = 0; side < SIDES; side++) {
        size_t across = side_axes[side][0];
        size_t up = side_axes[side][1];
        for (size_t i = 0; i < BINS; i++)
            for (size_t k = 0; k < BINS; k++)
                if (density->counts[side][i][k] >= low && density->counts[side][i][k] <= high)
                    g_string_append_printf(
                        figure->out, "M%.1f %.1fh%.1fv-%.1fh-%.1fz",
                        figure_x(figure, side, origin[across] + (double)i * widths[across]),
                        figure_y(figure, side, origin[up] + (double)k * widths[up]),
                        widths[across] * figure->scale + 0.1, widths[up] * figure->scale + 0.1,
                        widths[across] * figure->scale + 0.1);
    }
    g_string_append(figure->out, "\"/>\n");
}

void plot_density(GString *out, const struct density *density, const char *type, uint64_t cells)
{
    struct figure figure;
    uint64_t unplaced = cells - density->bounds.points;
    g_autoptr(GString) title = g_string_new(NULL);
    put_count(g_string_append(g_string_append(title, type), ": "), cells, "cell");
    if (unplaced)
        g_string_append(put_count(g_string_append(title, ", "), unplaced, NULL),
                        " without a position");
    figure_begin(&figure, out, &density->bounds, PANEL, title->str);
    uint64_t step = (density->most + SHADES - 1) / SHADES;
    for (size_t shade = 0; shade * step < density->most; shade++) {
        uint64_t low = shade * step + 1;
        uint64_t high = MIN(low + step - 1, density->most);
        g_autofree char *text =
            low == high ? g_strdup_printf("%" PRIu64 " cell%s per bin", low, low == 1 ? "" : "s")
                        : g_strdup_printf("%" PRIu64 "–%" PRIu64 " cells per bin", low, high);
        size_t colour = step == 1 ? shade + (SHADES - density->most + 1) / 2 : shade;
        put_shade(&figure, density, colour, low, high);
        figure_legend(&figure, (struct mark){shades[colour], SHAPE_SQUARE}, text);
    }
    figure_end(&figure);
}
