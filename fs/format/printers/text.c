#include "format/printers/text.h"

#include "format/number.h"

GString *put_count(GString *out, uint64_t count, const char *noun)
{
    char digits[NUMBER_BYTES];
    const char *end = integer_print(digits, (int64_t)count);
    for (const char *at = digits; at < end; at++) {
        if (at > digits && (end - at) % 3 == 0)
            g_string_append_c(out, ',');
        g_string_append_c(out, *at);
    }
    if (noun)
        g_string_append_printf(out, " %s%s", noun,
                               count == 1                     ? ""
                               : g_str_has_suffix(noun, "ch") ? "es"
                                                              : "s");
    return out;
}

char *count_text(uint64_t count)
{
    return g_string_free(put_count(g_string_new(NULL), count, NULL), false);
}

void put_line(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *line = one_line(valid);
    g_string_append_c(g_string_append(out, line), '\n');
}

static size_t terminal_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

void put_aligned(GString *out, GPtrArray *fields, size_t columns, size_t left)
{
    g_autofree size_t *widths = g_new0(size_t, columns);
    for (size_t i = 0; i < fields->len; i++) {
        g_autofree char *given = fields->pdata[i];
        g_autofree char *valid = g_utf8_make_valid(given, -1);
        fields->pdata[i] = one_line(valid);
        widths[i % columns] = MAX(widths[i % columns], terminal_width(fields->pdata[i]));
    }
    for (size_t i = 0; i < fields->len; i++) {
        size_t column = i % columns;
        int gap = (int)(widths[column] - terminal_width(fields->pdata[i]));
        g_string_append_printf(out, "%*s%s%*s%s", column < left ? 0 : gap, "",
                               (char *)fields->pdata[i], column < left ? gap : 0, "",
                               column + 1 < columns ? "  " : "\n");
    }
    g_ptr_array_set_size(fields, 0);
}
