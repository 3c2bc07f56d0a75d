#include "format/printers/html.h"

static void put_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *line = one_line(valid);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    g_string_append(out, escaped);
}

void html_put(GString *out, const char *tag, const char *text)
{
    g_string_append_printf(out, "<%s>", tag);
    put_text(out, text);
    g_string_append_printf(out, "</%s>\n", tag);
}

void html_put_table(GString *out, GPtrArray *fields, size_t columns, size_t left)
{
    g_string_append(out, "<table>\n<thead>");
    for (size_t i = 0; i < fields->len; i++) {
        const char *tag = i < columns ? "th" : "td";
        g_string_append_printf(out, "%s<%s%s>", i % columns ? "" : "<tr>", tag,
                               i % columns < left ? " class=\"name\"" : "");
        put_text(out, fields->pdata[i]);
        g_string_append_printf(out, "</%s>%s%s", tag, (i + 1) % columns ? "" : "</tr>\n",
                               i + 1 == columns ? "</thead>" : "");
    }
    g_string_append(out, "</table>\n");
}
