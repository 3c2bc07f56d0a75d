/* SVG pictures: of a thing from three sides, at one scale, with axes in micrometres; and charts. */
#pragma once

#include "base/memory.h"

struct bounds {
    uint64_t points;
    double low[3], high[3];
};

/* Whether a point is finite, and near enough for its distances to be so too. */
bool is_drawable(const double xyz[3]);
void bounds_add(struct bounds *bounds, const double xyz[3]);

enum { SIDES = 3, BINS = 48 };

/* Start with zeros. Give every position to density_bound, and then to density_count. */
struct density {
    struct bounds bounds;
    double widths[3], last_bins[3];
    uint64_t counts[SIDES][BINS][BINS], most;
};

void density_bound(struct density *density, const double xyz[3]);
void density_count(struct density *density, const double xyz[3]);

void plot_density(GString *out, const struct density *density, const char *type, uint64_t cells);
void plot_morphology(GString *out, const bsb_morphology *morphology, const char *name);

/* A named group of points, of which an even sample is kept. Start with zeros and the name. */
struct dots {
    char *name;
    uint64_t total;       /* with those that cannot be drawn */
    struct bounds bounds; /* of all that can */
    GArray *kept;         /* of double[3], in random order */
};

void dots_add(struct dots *dots, const double xyz[3]);
void dots_clear(void *dots);

/* The synapses from one group of dots to another. */
struct projection {
    size_t pre, post;
    uint64_t synapses;
};

/* `types` holds struct dots, and `projections` struct projection. */
void plot_network(GString *out, const GArray *types, const GArray *projections, const char *note);

/* `sets` holds struct dots. `morphology` is in its place, or NULL. */
void plot_cell(GString *out, const char *title, const double position[3],
               const bsb_morphology *morphology, const GArray *sets);

enum { MAX_BARS = 40 };

/* Bars of one width, from 0 on. */
struct bars {
    const char *title, *across, *up;
    double width;
    size_t count;
    bool are_counts; /* of whole numbers */
    double heights[MAX_BARS];
};

/* The least of 1, 2, 5, 10, 20 and so on with which so many bins cover the span. */
uint64_t round_width(uint64_t span, uint64_t bins);

/* A histogram of the whole numbers up to `most`. */
void bars_begin(struct bars *bars, uint64_t most);

static inline void bars_add(struct bars *bars, uint64_t value, uint64_t times)
{
    bars->heights[value / (uint64_t)bars->width] += (double)times;
}

void plot_bars(GString *out, const char *title, const struct bars *charts, size_t count);
