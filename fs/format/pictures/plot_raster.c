#include "format/pictures/plot_raster.h"

#include "format/pictures/figure.h"
#include "format/printers/text.h"

#include <math.h>

/* In pixels. */
enum { WIDE = 600, HIGH = 420, LEAST_BAND = 34, TALLEST_ROW = 9, RATE_HIGH = 44, GAP = 8 };
enum { WIDEST_NAME = 170, TICK_ROOM = 44, LEAST_MARK = 2, SMALL_SIZE = 9 };
/* A mark is a pixel wide. A row so has at most a quarter as many strokes as columns, of at most six
 * bytes each, which keeps the picture under 2 MB. */
enum { MARK_COLUMNS = RASTER_COLUMNS / WIDE };

struct frame {
    GString *out;
    const struct raster *raster;
    double left;
};

static double x_of(const struct frame *frame, double time_ms)
{
    const struct raster *raster = frame->raster;
    return frame->left + (time_ms - raster->start_ms) / (raster->stop_ms - raster->start_ms) * WIDE;
}

static char *shorten(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    if (svg_text_width(valid, FONT_SIZE) <= WIDEST_NAME)
        return g_steal_pointer(&valid);
    return g_strdup_printf("%.*s…", (int)svg_text_fit(valid, FONT_SIZE, WIDEST_NAME - FONT_SIZE),
                           valid);
}

static char *describe_rows(const struct raster *raster, const struct band *band)
{
    GString *text = g_string_new(NULL);
    if (band->rows < band->cells)
        g_string_append(put_count(text, band->rows, NULL), " of ");
    return g_string_free(put_count(text, band->cells, raster->noun), false);
}

static void put_label(const struct frame *frame, double y, const char *text, bool is_small)
{
    g_autofree char *shown = is_small ? g_strdup(text) : shorten(text);
    g_string_append_printf(
        frame->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"end\" font-size=\"%d\" fill=\"%s\">",
        frame->left - 8, y, is_small ? SMALL_SIZE : FONT_SIZE, is_small ? "#555" : "#000");
    svg_end_text(frame->out, shown);
}

static void put_band_labels(const struct frame *frame, const struct band *band, double middle)
{
    g_autofree char *rows = describe_rows(frame->raster, band);
    g_autoptr(GString) share = put_count(g_string_new("1 in "), band->thinning, "spike");
    double y = middle - (band->thinning > 1 ? 7 : 1);
    put_label(frame, y, band->name, false);
    put_label(frame, y + FONT_SIZE, rows, true);
    if (band->thinning > 1)
        put_label(frame, y + 2 * FONT_SIZE, share->str, true);
}

static void put_strokes(GString *out, const bool *marks, size_t row)
{
    size_t pen = 0;
    for (size_t from = 0, to; from < RASTER_COLUMNS; from = to) {
        to = from + 1;
        if (!marks[from])
            continue;
        to = from + MARK_COLUMNS;
        for (size_t next = from + 1; next <= to && next < RASTER_COLUMNS; next++)
            to = marks[next] ? next + MARK_COLUMNS : to;
        if (pen)
            g_string_append_printf(out, "m%zu 0h%zu", from - pen, to - from);
        else
            g_string_append_printf(out, "\nM%zu %zuh%zu", from, row, to - from);
        pen = to;
    }
}

/* The first cell is at the top. */
static void put_band(const struct frame *frame, size_t index, double top, double height)
{
    const struct band *band = &frame->raster->bands[index];
    double pitch = (height - 2) / (double)MAX(band->rows, 1);
    put_band_labels(frame, band, top + height / 2);
    g_string_append_printf(
        frame->out,
        "<rect x=\"%.1f\" y=\"%.1f\" width=\"%d\" height=\"%.1f\" fill=\"#f6f6f6\"/>\n"
        "<path class=\"spikes\" transform=\"translate(%.2f %.2f) scale(%.5f %.4f)\" "
        "fill=\"none\" stroke=\"%s\" stroke-width=\"%.2f\" d=\"",
        frame->left, top, WIDE, height, frame->left - 1.0 / MARK_COLUMNS, top + 1 + pitch / 2,
        1.0 / MARK_COLUMNS, pitch, band->colour,
        CLAMP(0.8 * pitch, LEAST_MARK, TALLEST_ROW) / pitch);
    for (size_t row = 0; row < band->rows; row++)
        put_strokes(frame->out, frame->raster->marks[band->first_row + row], row);
    g_string_append(frame->out, "\"/>\n");
}

/* The next of 1, 1.5, 2, 2.5, 3, 4 and so on, times a power of ten. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    double step = value < 3 * power ? power / 2 : power;
    return ceil(value / step - 1e-9) * step;
}

static void put_rate(const struct frame *frame, size_t index, double bottom)
{
    const struct raster *raster = frame->raster;
    const struct band *band = &raster->bands[index];
    double highest = 0;
    for (size_t i = 0; i < raster->bins; i++)
        highest = MAX(highest, band->rates_hz[i]);
    highest = highest > 0 ? round_up(highest) : 1;
    g_string_append_printf(frame->out, "<path class=\"rate\" fill=\"%s\" d=\"M%.1f %.1f",
                           band->colour, frame->left, bottom);
    for (size_t i = 0; i < raster->bins; i++)
        g_string_append_printf(
            frame->out, "V%.2fH%.2f", bottom - band->rates_hz[i] / highest * RATE_HIGH,
            x_of(frame, MIN(raster->start_ms + (double)(i + 1) * raster->bin_ms, raster->stop_ms)));
    g_string_append_printf(
        frame->out,
        "V%.1fz\"/>\n<path d=\"M%.1f %.1fh4v%dh-4h%d\" fill=\"none\" stroke=\"#555\"/>\n"
        "<g text-anchor=\"end\" font-size=\"%d\"><text x=\"%.1f\" y=\"%.1f\">%g</text>"
        "<text x=\"%.1f\" y=\"%.1f\">0</text></g>\n",
        bottom, frame->left - 4, bottom - RATE_HIGH, RATE_HIGH, WIDE + 4, SMALL_SIZE,
        frame->left - 6, bottom - RATE_HIGH + 4, highest, frame->left - 6, bottom + 2);
    put_label(frame, bottom - RATE_HIGH / 2.0 + 4, band->name, false);
}

static void put_time_axis(const struct frame *frame, double y, bool is_named)
{
    const struct raster *raster = frame->raster;
    double step = tick_step(WIDE / (raster->stop_ms - raster->start_ms) / 1.3);
    double first = ceil(raster->start_ms / step - 1e-9);
    g_string_append_printf(frame->out, "<path d=\"M%.1f %.1fh%d\" stroke=\"#555\"/>\n", frame->left,
                           y, WIDE);
    for (int i = 0; i < WIDE / TICK_ROOM && (first + i - 1e-9) * step <= raster->stop_ms; i++) {
        double x = x_of(frame, (first + i) * step);
        g_string_append_printf(
            frame->out,
            "<path d=\"M%.1f %.1fv4\" stroke=\"#555\"/><text x=\"%.1f\" y=\"%.1f\" "
            "text-anchor=\"middle\">%.10g</text>\n",
            x, y, x, y + 16, (first + i) * step + 0.0);
    }
    if (is_named)
        g_string_append_printf(
            frame->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">time (ms)</text>\n",
            frame->left + WIDE / 2.0, y + 32);
}

static void put_heading(const struct frame *frame, double y, const char *text)
{
    g_string_append_printf(frame->out, "<text x=\"%.1f\" y=\"%.1f\" font-weight=\"bold\">",
                           frame->left, y);
    svg_end_text(frame->out, text);
}

/* Gives where they end. */
static double put_panels(const struct frame *frame, double y)
{
    const struct raster *raster = frame->raster;
    const struct band *last = &raster->bands[raster->band_count - 1];
    double pitch = MIN((double)HIGH / (double)MAX(last->first_row + last->rows, 1), TALLEST_ROW);
    put_heading(frame, y += LINE + GAP, "Spikes");
    y += GAP / 2.0;
    for (size_t i = 0; i < raster->band_count; i++) {
        double height = round(MAX((double)raster->bands[i].rows * pitch + 2, LEAST_BAND));
        put_band(frame, i, y + GAP / 2.0, height);
        y += GAP / 2.0 + height;
    }
    put_time_axis(frame, y + 2, false);
    g_autofree char *heading =
        g_strdup_printf("Population rate (Hz), in bins of %g ms", raster->bin_ms);
    put_heading(frame, y += 2 * LINE + GAP, heading);
    for (size_t i = 0; i < raster->band_count; i++)
        put_rate(frame, i, y += RATE_HIGH + 1.5 * GAP);
    put_time_axis(frame, y, true);
    return y + 32;
}

void plot_raster(GString *out, const struct raster *raster, const char *title, const char *note)
{
    double widest = svg_text_width("1 in 10,000 spikes", SMALL_SIZE);
    for (size_t i = 0; i < raster->band_count; i++) {
        g_autofree char *name = shorten(raster->bands[i].name);
        g_autofree char *rows = describe_rows(raster, &raster->bands[i]);
        widest =
            MAX(widest, MAX(svg_text_width(name, FONT_SIZE), svg_text_width(rows, SMALL_SIZE)));
    }
    struct frame frame = {out, raster, round(MARGIN + widest + 8)};
    struct figure figure = {out, out->len, .width = frame.left + WIDE + 2 * MARGIN};
    figure_heading(&figure, title);
    if (raster->band_count)
        figure.y = put_panels(&frame, figure.y);
    if (note) {
        g_string_append_printf(out, "<text x=\"%d\" y=\"%.1f\" fill=\"#555\">", MARGIN,
                               figure.y += LINE + GAP);
        svg_end_text(out, note);
    }
    figure_end(&figure);
}
