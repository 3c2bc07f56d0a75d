/* The GLSL with which the viewer draws each layer. The results are for g_free. */
#pragma once

#include "format/pictures/plot.h"
#include "format/pictures/svg.h"

/* The colours for 0, half of the top of a scale, and its top, as red, green and blue. They go from
 * light to dark, so that the order also shows in grey. */
#define SCALE_LOW "(255, 215, 90)"
#define SCALE_MIDDLE "(225, 50, 40)"
#define SCALE_TOP "(60, 10, 100)"

/* A cell type or a connectivity set, as it is drawn. */
struct look {
    const char *name; /* may be any text */
    struct mark mark;
    double pixels; /* across, or 0 if it has nothing to draw */
};

/* The looks are in the order of the points' first property. Each gets a checkbox and a colour.
 * Somata are coloured by rate, unless the top of that scale is 0. */
char *shader_for_somata(const struct look *types, size_t count, const struct bounds *bounds,
                        double top_rate_hz);
char *shader_for_synapses(const struct look *sets, size_t count);
char *shader_for_spikes(const struct look *types, size_t count);
char *shader_for_chunks(double top_cells);

extern const char shader_for_cells[], shader_for_picked_somata[];
