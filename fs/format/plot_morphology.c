#include "format/csv.h"
#include "format/figure.h"
#include "format/swc.h"

#include <math.h>

/* The last one is for all further sets of labels. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000", "#999999"};
enum { COLOURS = G_N_ELEMENTS(colours) };

/* Closer points are not drawn apart, which keeps the file small. */
#define FINEST_PIXELS 1.0

struct drawing {
    struct figure figure;
    const bsb_morphology *morphology;
    size_t *colour_of_set;
    GString *paths[COLOURS];
    GString *dots;
};

static size_t colour_of(const struct drawing *drawing, const double *point)
{
    const bsb_labelsets *sets = &drawing->morphology->labelsets;
    return drawing
        ->colour_of_set[bsb_labelsets_find(sets, (int64_t)point[BSB_POINT_LABELS]) - sets->sets];
}

static void draw_branch(struct drawing *drawing, size_t side, size_t branch)
{
    const bsb_morphology *morphology = drawing->morphology;
    int64_t end = morphology->branches[branch].end;
    size_t pen = COLOURS;
    bool started = false;
    double last[2] = {0};
    for (int64_t row = branch_start(morphology, branch); row < end; row++) {
        const double *point = morphology_point(morphology, row);
        if (!is_drawable(point))
            continue;
        size_t colour = colour_of(drawing, point);
        double x = figure_x(&drawing->figure, side, point[side_axes[side][0]]);
        double y = figure_y(&drawing->figure, side, point[side_axes[side][1]]);
        double radius = MIN(point[BSB_POINT_RADIUS] * drawing->figure.scale, 12);
        if (started && colour == pen && row + 1 < end &&
            hypot(x - last[0], y - last[1]) < FINEST_PIXELS)
            continue;
        if (colour != pen)
            g_string_append_printf(drawing->paths[colour], "M%.1f %.1f", started ? last[0] : x,
                                   started ? last[1] : y);
        g_string_append_printf(drawing->paths[colour], "L%.1f %.1f", x, y);
        if (radius > 1.5)
            g_string_append_printf(drawing->dots,
                                   "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\"/>", x, y,
                                   radius, colours[MIN(colour, COLOURS - 1)]);
        pen = colour;
        started = true;
        last[0] = x;
        last[1] = y;
    }
}

void plot_morphology(GString *out, const bsb_morphology *morphology)
{
    const bsb_labelsets *sets = &morphology->labelsets;
    g_autofree size_t *colour_of_set = g_new0(size_t, sets->count);
    g_autofree bool *used = g_new0(bool, sets->count);
    g_autoptr(GString) dots = g_string_new(NULL);
    struct drawing drawing = {
        .morphology = morphology, .colour_of_set = colour_of_set, .dots = dots};
    struct bounds bounds = {0};
    for (size_t row = 0; row < morphology->point_count; row++) {
        const double *point = morphology_point(morphology, (int64_t)row);
        bounds_add(&bounds, point);
        used[bsb_labelsets_find(sets, (int64_t)point[BSB_POINT_LABELS]) - sets->sets] = true;
    }
    size_t used_count = 0;
    for (size_t i = 0; i < sets->count; i++) {
        colour_of_set[i] = MIN(used_count, COLOURS - 1);
        used_count += used[i];
    }
    g_autofree char *title = g_strdup_printf("%zu branches, %zu points", morphology->branch_count,
                                             morphology->point_count);
    figure_begin(&drawing.figure, out, &bounds, title,
                 (MIN(used_count, COLOURS) + LEGEND_SLOTS_PER_LINE - 1) / LEGEND_SLOTS_PER_LINE);

    for (size_t i = 0; i < COLOURS; i++)
        drawing.paths[i] = g_string_new(NULL);
    for (size_t side = 0; side < SIDES; side++)
        for (size_t branch = 0; branch < morphology->branch_count; branch++)
            draw_branch(&drawing, side, branch);
    for (size_t i = 0; i < COLOURS; i++) {
        if (drawing.paths[i]->len)
            g_string_append_printf(out,
                                   "<path fill=\"none\" stroke=\"%s\" stroke-linecap=\"round\" "
                                   "stroke-linejoin=\"round\" d=\"%s\"/>\n",
                                   colours[i], drawing.paths[i]->str);
        g_string_free(drawing.paths[i], true);
    }
    g_string_append(out, dots->str);

    for (size_t i = 0, slot = 0; i < sets->count && slot < COLOURS; i++) {
        g_autofree char *labels = labels_join(sets->sets[i].labels);
        bool rest = slot == COLOURS - 1 && used_count > COLOURS;
        if (used[i])
            figure_legend(&drawing.figure, slot++, colours[colour_of_set[i]],
                          rest      ? "other labels"
                          : *labels ? labels
                                    : "no label");
    }
    figure_end(&drawing.figure);
}
