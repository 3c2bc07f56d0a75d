/* bsbfs never sets a locale, so printf writes decimal points. */
#include "format/figure.h"

#include <math.h>

enum { PANEL = 240, NARROWEST = 36, GAP = 62, TOP = 36, AXIS = 42, LEGEND_LINE = 18, SLOT = 150 };
enum { TICK_PIXELS = 56, MAX_TICKS = 12, LEGEND_CHARACTERS = 20, TITLE_CHARACTERS = 80 };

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

/* XML has no way to write most control characters. */
static void put_text(GString *out, const char *text, long max_characters)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *at = valid;
    for (long count = 0; *at && count < max_characters; count++, at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '<' || c == '>' || c == '&' || c == '"')
            g_string_append_printf(out, "&#%u;", c);
        else
            g_string_append_unichar(out, g_unichar_iscntrl(c) || (c | 1) == 0xffff ? 0xfffd : c);
    }
    g_string_append(out, *at ? "…</text>\n" : "</text>\n");
}

static double tick_step(double scale)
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
        up ? left - 38 : figure_x(figure, side, middle),
        up ? figure_y(figure, side, middle) : figure->bottom + 31, up ? " rotate(-90)" : "",
        "xyz"[axis]);
}

static double pixels(const struct figure *figure, size_t axis)
{
    return (figure->high[axis] - figure->low[axis]) * figure->scale;
}

static void lay_out(struct figure *figure, const struct bounds *bounds)
{
    double span = 1;
    for (size_t k = 0; k < 3; k++)
        span = MAX(span, bounds->high[k] - bounds->low[k]);
    figure->scale = PANEL / (span * 1.04);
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
    figure->width = MAX(figure->width + 20, 20 + SLOT * LEGEND_SLOTS_PER_LINE);
    figure->bottom = TOP + MAX(pixels(figure, 1), pixels(figure, 2));
}

void figure_begin(struct figure *figure, GString *out, const struct bounds *bounds,
                  const char *title, size_t legend_lines)
{
    *figure = (struct figure){.out = out};
    lay_out(figure, bounds);
    double height = figure->bottom + AXIS + (double)legend_lines * LEGEND_LINE + 6;
    g_string_append_printf(out,
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" "
                           "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
                           "font-family=\"sans-serif\" font-size=\"11\">\n"
                           "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                           "<text x=\"14\" y=\"22\" font-size=\"14\">",
                           figure->width, height, figure->width, height);
    put_text(out, title, TITLE_CHARACTERS);
}

void figure_end(const struct figure *figure)
{
    for (size_t side = 0; side < SIDES; side++) {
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
}

void figure_legend(const struct figure *figure, size_t index, const char *colour, const char *text)
{
    size_t line = index / LEGEND_SLOTS_PER_LINE;
    double x = 14 + (double)(index % LEGEND_SLOTS_PER_LINE) * SLOT;
    double y = figure->bottom + AXIS + (double)line * LEGEND_LINE;
    g_string_append_printf(figure->out,
                           "<rect x=\"%.0f\" y=\"%.0f\" width=\"10\" height=\"10\" "
                           "fill=\"%s\"/><text x=\"%.0f\" y=\"%.0f\">",
                           x, y, colour, x + 14, y + 9);
    put_text(figure->out, text, LEGEND_CHARACTERS);
}
