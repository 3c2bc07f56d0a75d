/* One cell where it stands, with its synapses. */
#include "format/pictures/figure.h"

#include <math.h>

enum { SOMA_PIXELS = 5, RING_PIXELS = 12 };
/* The space to show around a cell that is only a point, in micrometres. */
#define ALONE 10.0

static bool is_all_at(const struct dots *dots, const double position[3])
{
    bool all = dots->kept;
    for (size_t k = 0; k < 3; k++)
        all = all && dots->bounds.low[k] == position[k] && dots->bounds.high[k] == position[k];
    return all;
}

/* Synapses that have no place but the cell's would hide each other. So a ring around it is shared
 * out among their sets. */
static void draw_ring(const struct figure *figure, size_t side, const double position[3],
                      const GArray *sets, const size_t *marks, bool is_point)
{
    const struct dots *all = (const struct dots *)sets->data;
    double x = figure_x(figure, side, position[side_axes[side][0]]);
    double y = figure_y(figure, side, position[side_axes[side][1]]);
    double total = 0;
    for (size_t i = 0; i < sets->len; i++)
        total += is_all_at(&all[i], position) ? (double)all[i].bounds.points : 0;
    double start = 0;
    for (size_t i = 0; i < sets->len; i++) {
        if (!is_all_at(&all[i], position))
            continue;
        double length = (double)all[i].bounds.points / total * 2 * G_PI * RING_PIXELS;
        g_string_append_printf(
            figure->out,
            "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"none\" stroke=\"%s\" "
            "stroke-width=\"8\" stroke-dasharray=\"0 %.2f %.2f 999\"/>\n",
            x, y, RING_PIXELS, mark_of(marks[i]).colour, start, length);
        start += length;
    }
    if (total > 0 || is_point)
        g_string_append_printf(figure->out,
                               "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"%s\"/>\n", x, y,
                               SOMA_PIXELS, colours[GREY]);
}

void plot_cell(GString *out, const char *title, const double position[3],
               const bsb_morphology *morphology, const GArray *sets)
{
    struct bounds bounds = {0};
    if (morphology)
        morphology_bound(&bounds, morphology);
    bool is_point = !bounds.points;
    for (int sign = -1; sign <= 1; sign += 2) {
        double room = is_point ? sign * ALONE : 0;
        bounds_add(&bounds, (double[]){position[0] + room, position[1] + room, position[2] + room});
    }
    struct figure figure;
    g_autofree size_t *marks = dots_choose_marks(sets);
    figure_begin(&figure, out, &bounds, is_point ? PANEL / 3.0 : PANEL, title);
    if (morphology)
        morphology_draw(&figure, morphology, NULL);
    dots_draw(&figure, sets, marks);
    for (size_t side = 0; is_drawable(position) && side < SIDES; side++)
        draw_ring(&figure, side, position, sets, marks, is_point);
    figure_end(&figure);
}
