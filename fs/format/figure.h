/* What the plots share: three panels with axes, a title and a line for a legend. */
#pragma once

#include "format/plot.h"

struct figure {
    GString *out;
    double low[3], high[3]; /* the bounds, widened where they are narrow */
    double scale;           /* pixels per micrometre */
    double left[SIDES], bottom, width;
};

/* The axes that each side shows, across and up. */
extern const size_t side_axes[SIDES][2];

/* Whether a point is finite, and near enough for its distances to be so too. */
bool is_drawable(const double xyz[3]);
void bounds_add(struct bounds *bounds, const double xyz[3]);

void figure_begin(struct figure *figure, GString *out, const struct bounds *bounds,
                  const char *title, size_t legend_lines);
void figure_end(const struct figure *figure);

double figure_x(const struct figure *figure, size_t side, double across);
double figure_y(const struct figure *figure, size_t side, double up);

/* A swatch and its text, in the legend's slot `index`. */
enum { LEGEND_SLOTS_PER_LINE = 4 };
void figure_legend(const struct figure *figure, size_t index, const char *colour, const char *text);
