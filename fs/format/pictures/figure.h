/* What the plots share. From the top down: a title, three panels with axes, and a legend. */
#pragma once

#include "format/pictures/plot.h"
#include "format/pictures/svg.h"

/* In pixels. */
enum { PANEL = 320, MARGIN = 14, LINE = 18, FONT_SIZE = 11 };

struct figure {
    GString *out;
    size_t start;           /* of the figure in `out` */
    bool has_panels;        /* there is something to draw in them */
    double low[3], high[3]; /* the bounds, widened where they are narrow */
    double scale;           /* pixels per micrometre */
    double left[SIDES], bottom;
    double width, y; /* how far the figure reaches so far. Whoever draws further raises them. */
    double legend_x;
};

/* The axes that each side shows, across and up. */
extern const size_t side_axes[SIDES][2];

/* `panel` is the length in pixels of the longest axis. */
void figure_begin(struct figure *figure, GString *out, const struct bounds *bounds, double panel,
                  const char *title);
void figure_end(const struct figure *figure);

/* A round distance between the ticks of an axis that has so many pixels for each unit. */
double tick_step(double scale);

double figure_x(const struct figure *figure, size_t side, double across);
double figure_y(const struct figure *figure, size_t side, double up);

/* Both go below what is there, and take as many lines as they need. */
void figure_heading(struct figure *figure, const char *text);
void figure_legend(struct figure *figure, struct mark mark, const char *text);

/* ---- plot_morphology.c ---- */

void morphology_bound(struct bounds *bounds, const bsb_morphology *morphology);
/* With an index into `colours` for each set of labels, or all in grey. */
void morphology_draw(const struct figure *figure, const bsb_morphology *morphology,
                     const size_t *colour_of_set);

/* ---- dots.c ---- */

void dots_bound(struct bounds *bounds, const GArray *groups);
/* Each group's mark, for g_free. With more groups than marks, the smallest share the last. */
size_t *dots_choose_marks(const GArray *groups);
/* Draws them, thinned out if they are many, and adds them to the legend. */
void dots_draw(struct figure *figure, const GArray *groups, const size_t *marks);
