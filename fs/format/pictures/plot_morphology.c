#include "format/morphology.h"
#include "format/pictures/figure.h"
#include "format/printers/csv.h"
#include "format/printers/text.h"

#include <math.h>

/* Closer points are not drawn apart, which keeps the file small. */
#define FINEST_PIXELS 1.0

struct drawing {
    const struct figure *figure;
    const bsb_morphology *morphology;
    const size_t *colour_of_set; /* NULL for all in grey */
    GString *paths[COLOURS];
    GString *dots;
};

static size_t colour_of(const struct drawing *drawing, const double *point)
{
    const bsb_labelsets *sets = &drawing->morphology->labelsets;
    if (!drawing->colour_of_set)
        return GREY;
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
        double x = figure_x(drawing->figure, side, point[side_axes[side][0]]);
        double y = figure_y(drawing->figure, side, point[side_axes[side][1]]);
        double radius = MIN(point[BSB_POINT_RADIUS] * drawing->figure->scale, 12);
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
                                   radius, colours[colour]);
        pen = colour;
        started = true;
        last[0] = x;
        last[1] = y;
    }
}

void morphology_bound(struct bounds *bounds, const bsb_morphology *morphology)
{
    for (size_t row = 0; row < morphology->point_count; row++)
        bounds_add(bounds, morphology_point(morphology, (int64_t)row));
}

void morphology_draw(const struct figure *figure, const bsb_morphology *morphology,
                     const size_t *colour_of_set)
{
    g_autoptr(GString) dots = g_string_new(NULL);
    struct drawing drawing = {figure, morphology, colour_of_set, .dots = dots};
    for (size_t i = 0; i < COLOURS; i++)
        drawing.paths[i] = g_string_new(NULL);
    for (size_t side = 0; side < SIDES; side++)
        for (size_t branch = 0; branch < morphology->branch_count; branch++)
            draw_branch(&drawing, side, branch);
    for (size_t i = 0; i < COLOURS; i++) {
        if (drawing.paths[i]->len)
            g_string_append_printf(figure->out,
                                   "<path fill=\"none\" stroke=\"%s\" stroke-linecap=\"round\" "
                                   "stroke-linejoin=\"round\" d=\"%s\"/>\n",
                                   colours[i], drawing.paths[i]->str);
        g_string_free(drawing.paths[i], true);
    }
    g_string_append(figure->out, dots->str);
}

void plot_morphology(GString *out, const bsb_morphology *morphology, const char *name)
{
    const bsb_labelsets *sets = &morphology->labelsets;
    g_autofree size_t *colour_of_set = g_new0(size_t, sets->count);
    g_autofree bool *used = g_new0(bool, sets->count);
    for (size_t row = 0; row < morphology->point_count; row++) {
        const double *point = morphology_point(morphology, (int64_t)row);
        used[bsb_labelsets_find(sets, (int64_t)point[BSB_POINT_LABELS]) - sets->sets] = true;
    }
    size_t used_count = 0;
    for (size_t i = 0; i < sets->count; i++) {
        colour_of_set[i] = MIN(used_count, GREY);
        used_count += used[i];
    }
    g_autoptr(GString) title = g_string_new(name);
    put_count(g_string_append(title, ": "), morphology->point_count, "point");
    put_count(g_string_append(title, " on "), morphology->branch_count, "branch");
    struct bounds bounds = {0};
    struct figure figure;
    morphology_bound(&bounds, morphology);
    figure_begin(&figure, out, &bounds, PANEL, title->str);
    morphology_draw(&figure, morphology, colour_of_set);
    for (size_t i = 0, shown = 0; i < sets->count && shown < COLOURS; i++) {
        if (!used[i])
            continue;
        g_autofree char *labels = labels_join(sets->sets[i].labels);
        figure_legend(&figure, (struct mark){colours[shown], SHAPE_SQUARE},
                      shown == GREY && used_count > COLOURS ? "other labels"
                      : *labels                             ? labels
                                                            : "no label");
        shown++;
    }
    figure_end(&figure);
}
