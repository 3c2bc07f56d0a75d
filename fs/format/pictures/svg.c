#include "format/pictures/svg.h"

const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#000000", "#56b4e9", "#e69f00", "#999999"};

struct mark mark_of(size_t index)
{
    return index < LAST_MARK ? (struct mark){colours[index % GREY], (enum shape)(index / GREY)}
                             : (struct mark){colours[GREY], SHAPE_DISC};
}

/* A disc or a square is the cap of a line that has next to no length. */
void marks_begin(GString *out, struct mark mark, double size)
{
    g_string_append_printf(
        out, "<path fill=\"none\" stroke=\"%s\" stroke-linecap=\"%s\" stroke-width=\"%.1f\" d=\"",
        mark.colour, mark.shape == SHAPE_SQUARE ? "square" : "round",
        shape_is_solid(mark.shape) ? size : size / 4);
}

void marks_add(GString *out, struct mark mark, double size, double x, double y)
{
    double arm = size / 2;
    if (mark.shape == SHAPE_PLUS)
        g_string_append_printf(out, "M%.1f %.1fh%.2gm-%.2g-%.2gv%.2g", x - arm, y, size, arm, arm,
                               size);
    else if (mark.shape == SHAPE_CROSS)
        g_string_append_printf(out, "M%.1f %.1fl%.2g %.2gm0-%.2gl-%.2g %.2g", x - arm, y - arm,
                               size, size, size, size, size);
    else
        g_string_append_printf(out, "M%.1f %.1fh.01", x, y);
}

void marks_end(GString *out)
{
    g_string_append(out, "\"/>\n");
}

void mark_put(GString *out, struct mark mark, double x, double y)
{
    marks_begin(out, mark, 9);
    marks_add(out, mark, 9, x, y);
    marks_end(out);
}

static double em_width(const char *at)
{
    return *at & 0x80 || g_ascii_iscntrl(*at) || strchr("mwMW@%", *at)  ? 1.05
           : strchr(" fijlrt.,:;'|()", *at)                             ? 0.42
           : g_ascii_islower(*at) || g_ascii_isdigit(*at) || *at == '_' ? 0.64
                                                                        : 0.84;
}

double svg_text_width(const char *text, double size)
{
    double width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        width += em_width(at) * size;
    return width;
}

size_t svg_text_fit(const char *text, double size, double width)
{
    const char *after_word = NULL;
    const char *at = text;
    for (; *at && ((width -= em_width(at) * size) >= 0 || at == text); at = g_utf8_next_char(at))
        after_word = strchr(" ;", *at) ? at + 1 : after_word;
    return (size_t)((*at && after_word ? after_word : at) - text);
}

/* XML has no way to write most control characters. */
void svg_end_text(GString *out, const char *text)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '<' || c == '>' || c == '&' || c == '"')
            g_string_append_printf(out, "&#%u;", c);
        else
            g_string_append_unichar(out, g_unichar_iscntrl(c) || (c | 1) == 0xffff ? 0xfffd : c);
    }
    g_string_append(out, "</text>\n");
}
