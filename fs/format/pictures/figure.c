/* bsbfs never sets a locale, so printf writes decimal points. */
#include "format/pictures/figure.h"

#include <math.h>

enum { NARROWEST = 36, GAP = 70, AXIS = 52, LEAST_WIDTH = 620 };
enum { TICK_PIXELS = 56, MAX_TICKS = 12, TITLE_SIZE = 14, MARK_ROOM = 16 };

const size_t side_axes[SIDES][2] = {{0, 1}, {0, 2}, {1, 2}};

bool is_drawable(const double xyz[3])
{
    return fabs(xyz[0]) < 1e12 && fabs(xyz[1]) < 1e12 && fabs(xyz[2]) < 1e12;
}

void bounds_add(struct bounds *bounds, const double xyz[3])
{
    if (!is_drawable(xyz))
        return;
    for (size_t k = 0; k < 3; k++) {
        bounds->low[k] = bounds->points ? MIN(bounds->low[k], xyz[k]) : xyz[k];
        bounds->high[k] = bounds->points ? MAX(bounds->high[k], xyz[k]) : xyz[k];
    }
    bounds->points++;
}

double figure_x(const struct figure *figure, size_t side, double across)
{
    return figure->left[side] + (across - figure->low[side_axes[side][0]]) * figure->scale;
}

double figure_y(const struct figure *figure, size_t side, double up)
{
    return figure->bottom - (up - figure->low[side_axes[side][1]]) * figure->scale;
}

double tick_step(double scale)
{
    double least = TICK_PIXELS / scale;
    double power = pow(10, floor(log10(least)));
    return power * (least <= power * 1.3   ? 1
                    : least <= power * 2.6 ? 2
                    : least <= power * 6.5 ? 5
                                           : 10);
}

static void put_axis(const struct figure *figure, size_t side, bool up)
{
    size_t axis = side_axes[side][up];
    double step = tick_step(figure->scale);
    double middle = (figure->low[axis] + figure->high[axis]) / 2;
    double first = ceil(figure->low[axis] / step);
    if (first * step > figure->high[axis]) {
        step /= 5;
        first = round(middle / step);
    }
    double left = figure->left[side];
    double last_pixel = -INFINITY;
    for (int i = 0; i < MAX_TICKS && (first + i) * step <= figure->high[axis]; i++) {
        double value = (first + i) * step + 0.0;
        if (value * figure->scale - last_pixel < TICK_PIXELS * 0.6)
            continue;
        last_pixel = value * figure->scale;
        double x = up ? left : figure_x(figure, side, value);
        double y = up ? figure_y(figure, side, value) : figure->bottom;
        g_string_append_printf(figure->out,
                               "<path d=\"M%.1f %.1f%s\" stroke=\"#555\"/><text x=\"%.1f\" "
                               "y=\"%.1f\" text-anchor=\"%s\">%g</text>\n",
                               x, y, up ? "h-4" : "v4", up ? x - 6 : x, y + (up ? 4 : 16),
                               up ? "end" : "middle", value);
    }
    g_string_append_printf(
        figure->out,
        "<text transform=\"translate(%.1f %.1f)%s\" text-anchor=\"middle\">%c (µm)</text>\n",
        up ? left - 46 : figure_x(figure, side, middle),
        up ? figure_y(figure, side, middle) : figure->bottom + 31, up ? " rotate(-90)" : "",
        "xyz"[axis]);
}

static double pixels(const struct figure *figure, size_t axis)
{
    return (figure->high[axis] - figure->low[axis]) * figure->scale;
}

static void lay_out(struct figure *figure, const struct bounds *bounds, double panel)
{
    double span = 1;
    for (size_t k = 0; k < 3; k++)
        span = MAX(span, bounds->high[k] - bounds->low[k]);
    figure->scale = panel / (span * 1.04);
    for (size_t k = 0; k < 3; k++) {
        double own = bounds->high[k] - bounds->low[k];
        double margin = (MAX(own + span * 0.04, NARROWEST / figure->scale) - own) / 2;
        figure->low[k] = bounds->low[k] - margin;
        figure->high[k] = bounds->high[k] + margin;
    }
    for (size_t side = 0; side < SIDES; side++) {
        figure->left[side] = figure->width + GAP;
        figure->width = figure->left[side] + pixels(figure, side_axes[side][0]);
    }
    figure->width = MAX(figure->width + 2 * MARGIN, LEAST_WIDTH);
}

/* Writes text from `x` on in as many lines as it takes, and leaves `y` on the last. */
static void put_lines(struct figure *figure, double x, double size, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *at = valid;; figure->y += size * 1.3) {
        g_autofree char *line = g_strndup(at, svg_text_fit(at, size, figure->width - MARGIN - x));
        g_string_append_printf(figure->out, "<text x=\"%.0f\" y=\"%.0f\" font-size=\"%.0f\">", x,
                               figure->y, size);
        svg_end_text(figure->out, line);
        if (!*(at += strlen(line)))
            return;
    }
}

void figure_heading(struct figure *figure, const char *text)
{
    figure->y += 2 * TITLE_SIZE;
    put_lines(figure, MARGIN, TITLE_SIZE, text);
    figure->legend_x = INFINITY;
}

void figure_begin(struct figure *figure, GString *out, const struct bounds *bounds, double panel,
                  const char *title)
{
    *figure = (struct figure){.out = out, .start = out->len, .has_panels = bounds->points > 0};
    lay_out(figure, bounds, panel);
    figure_heading(figure, title);
    figure->bottom = figure->y + MARGIN + MAX(pixels(figure, 1), pixels(figure, 2));
    if (figure->has_panels)
        figure->y = figure->bottom + AXIS - LINE;
}

void figure_legend(struct figure *figure, struct mark mark, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    double width = MARK_ROOM + svg_text_width(valid, FONT_SIZE);
    if (figure->legend_x + width > figure->width - MARGIN) {
        figure->legend_x = MARGIN;
        figure->y += LINE;
    }
    mark_put(figure->out, mark, figure->legend_x + 5, figure->y - 4);
    put_lines(figure, figure->legend_x + MARK_ROOM, FONT_SIZE, valid);
    figure->legend_x += width + MARGIN;
}

void figure_end(const struct figure *figure)
{
    for (size_t side = 0; figure->has_panels && side < SIDES; side++) {
        double height = pixels(figure, side_axes[side][1]);
        g_string_append_printf(figure->out,
                               "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                               "fill=\"none\" stroke=\"#555\"/>\n",
                               figure->left[side], figure->bottom - height,
                               pixels(figure, side_axes[side][0]), height);
        put_axis(figure, side, false);
        put_axis(figure, side, true);
    }
    g_string_append(figure->out, "</svg>\n");
    double height = figure->y + MARGIN;
    g_autofree char *head =
        g_strdup_printf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                        "viewBox=\"0 0 %.0f %.0f\" font-family=\"sans-serif\" font-size=\"%d\">\n"
                        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                        figure->width, height, figure->width, height, FONT_SIZE);
    g_string_insert(figure->out, (gssize)figure->start, head);
}
