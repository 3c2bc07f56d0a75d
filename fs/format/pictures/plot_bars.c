/* Bar charts, two in a row. */
#include "format/pictures/figure.h"
#include "format/printers/text.h"

#include <math.h>

enum { WIDE = 230, HIGH = 130, LEFT = 70, ABOVE = 34, BELOW = 36 };

uint64_t round_width(uint64_t span, uint64_t bins)
{
    for (uint64_t power = 1;; power *= 10)
        for (uint64_t digit = 1; digit < 10; digit = digit == 2 ? 5 : 2 * digit)
            if (digit * power * bins >= span)
                return digit * power;
}

void bars_begin(struct bars *bars, uint64_t most)
{
    bars->width = (double)round_width(most + 1, MAX_BARS);
    bars->count = (size_t)((double)most / bars->width) + 1;
    bars->are_counts = true;
}

static void put_tick(GString *out, double x, double y, bool up, double value)
{
    g_string_append_printf(out,
                           "<path d=\"M%.1f %.1f%s\" stroke=\"#555\"/><text x=\"%.1f\" y=\"%.1f\" "
                           "text-anchor=\"%s\">",
                           x, y, up ? "h-4" : "v4", up ? x - 6 : x, y + (up ? 4 : 16),
                           up ? "end" : "middle");
    if (value >= 1000 && value < 1e6)
        put_count(out, (uint64_t)value, NULL);
    else
        g_string_append_printf(out, "%g", value);
    g_string_append(out, "</text>\n");
}

static void put_axes(GString *out, const struct bars *bars, double left, double bottom,
                     double highest)
{
    double span = (double)bars->count * bars->width;
    /* A bar for one whole number stands over its tick. */
    double shift = bars->are_counts ? 0.5 : 0;
    double across = MAX(tick_step(WIDE / span), 1);
    double up = MAX(tick_step(1.6 * HIGH / highest), bars->are_counts ? 1 : 0);
    for (int i = 0; i * across + shift <= span; i++)
        put_tick(out, left + (i * across + shift) * WIDE / span, bottom, false, i * across);
    for (int i = 0; i * up <= highest; i++)
        put_tick(out, left, bottom - i * up * HIGH / highest, true, i * up);
    g_string_append_printf(out, "<path d=\"M%.1f %.1fv%dh%d\" fill=\"none\" stroke=\"#555\"/>\n",
                           left, bottom - HIGH, HIGH, WIDE);
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">",
                           left + WIDE / 2.0, bottom + 31);
    svg_end_text(out, bars->across);
    g_string_append_printf(
        out, "<text transform=\"translate(%.1f %.1f) rotate(-90)\" text-anchor=\"middle\">",
        left - 50, bottom - HIGH / 2.0);
    svg_end_text(out, bars->up);
}

static void put_chart(GString *out, const struct bars *bars, size_t index, double left,
                      double bottom)
{
    double highest = 0;
    for (size_t i = 0; i < bars->count; i++)
        highest = MAX(highest, bars->heights[i]);
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" font-weight=\"bold\">", left,
                           bottom - HIGH - 10);
    svg_end_text(out, bars->title);
    if (highest == 0) {
        g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" fill=\"#555\">", left,
                               bottom - HIGH + 10);
        svg_end_text(out, "nothing to show");
        return;
    }
    double pitch = (double)WIDE / (double)bars->count;
    double thickness = MIN(pitch * 0.88, 30);
    g_string_append_printf(out, "<path fill=\"%s\" d=\"", colours[index % GREY]);
    for (size_t i = 0; i < bars->count; i++)
        if (bars->heights[i] > 0)
            g_string_append_printf(out, "M%.1f %.1fh%.1fv-%.1fh-%.1fz",
                                   left + ((double)i + 0.5) * pitch - thickness / 2, bottom,
                                   thickness, MAX(bars->heights[i] * HIGH / highest, 1), thickness);
    g_string_append(out, "\"/>\n");
    put_axes(out, bars, left, bottom, highest);
}

void plot_bars(GString *out, const char *title, const struct bars *charts, size_t count)
{
    struct figure figure;
    figure_begin(&figure, out, &(struct bounds){0}, PANEL, title);
    for (size_t i = 0; i < count; i++) {
        if (i % 2 == 0)
            figure.y += ABOVE + HIGH + BELOW;
        put_chart(out, &charts[i], i, LEFT + (double)(i % 2 * (LEFT + WIDE)), figure.y - BELOW);
    }
    figure_end(&figure);
}
