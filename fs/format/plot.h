/* Small SVG pictures of a thing from three sides, at one scale, with axes in micrometres. */
#pragma once

#include "base/memory.h"

struct bounds {
    uint64_t points;
    double low[3], high[3];
};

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
void plot_morphology(GString *out, const bsb_morphology *morphology);
