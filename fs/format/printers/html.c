#include "format/printers/html.h"

void html_put_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *line = one_line(valid);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    g_string_append(out, escaped);
}

/* Joined labels may be broken after a semicolon. */
static void put_field(GString *out, const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, ";", 0);
    for (char **piece = pieces; *piece; piece++) {
        html_put_text(out, *piece);
        g_string_append(out, piece[1] ? ";<wbr>" : "");
    }
}

void html_put(GString *out, const char *tag, const char *text)
{
    g_string_append_printf(out, "<%s>", tag);
    html_put_text(out, text);
    g_string_append_printf(out, "</%s>\n", tag);
}

void html_put_table(GString *out, GPtrArray *fields, size_t columns, size_t left)
{
    g_string_append(out, "<table>\n<thead>");
    for (size_t first = 0; first < fields->len; first += columns) {
        const char *tag = first ? "td" : "th";
        g_string_append(out, "<tr>");
        for (size_t i = 0; i < columns; i++) {
            g_string_append_printf(out, "<%s%s>", tag, i < left ? " class=\"name\"" : "");
            put_field(out, fields->pdata[first + i]);
            g_string_append_printf(out, "</%s>", tag);
        }
        g_string_append(out, first ? "</tr>\n" : "</tr></thead>\n");
    }
    g_string_append(out, "</table>\n");
}
