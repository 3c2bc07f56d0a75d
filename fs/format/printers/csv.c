#include "format/printers/csv.h"

#include <math.h>

void csv_put_text(GString *out, const char *stored, char after)
{
    g_autofree char *valid = g_utf8_make_valid(stored, -1);
    const char *text = valid;
    /* Readers trim bare spaces, and take a bare NA for a missing value. */
    bool quoted = strpbrk(text, ",\"\r\n\t") || *text == ' ' || g_str_has_suffix(text, " ") ||
                  same(text, "NA");
    if (quoted)
        g_string_append_c(out, '"');
    if (csv_needs_guard(*text))
        g_string_append_c(out, '\'');
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *text);
    }
    if (quoted)
        g_string_append_c(out, '"');
    g_string_append_c(out, after);
}

char *csv_field(const char *text)
{
    GString *field = g_string_new(NULL);
    csv_put_text(field, text, '\0');
    return g_string_free(field, false);
}

void csv_put_real(GString *out, double value, char after)
{
    char *end = real_print(text_room(out, NUMBER_BYTES), value);
    *end = after;
    text_advance(out, end + 1);
}

void csv_put_decimal(GString *out, double value, char after)
{
    char *end = decimal_print(text_room(out, NUMBER_BYTES), value);
    *end = after;
    text_advance(out, end + 1);
}

void csv_put_figure(GString *out, double value, char after)
{
    if (isnan(value))
        g_string_append_c(out, after);
    else
        csv_put_decimal(out, value, after);
}

void csv_put_integer(GString *out, int64_t value, char after)
{
    char *end = integer_print(text_room(out, NUMBER_BYTES), value);
    *end = after;
    text_advance(out, end + 1);
}

void label_fields_init(struct label_fields *labels, const bsb_labelsets *sets)
{
    *labels = (struct label_fields){sets, g_new0(char *, sets->count + 1)};
    for (size_t i = 0; i < sets->count; i++) {
        g_autofree char *joined = labels_join(sets->sets[i].labels);
        labels->fields[i] = csv_field(joined);
    }
}

const char *label_fields_find(const struct label_fields *labels, int64_t key)
{
    const bsb_labelset *set = bsb_labelsets_find(labels->sets, key);
    return set ? labels->fields[set - labels->sets->sets] : NULL;
}

void columns_put_header(GString *out, const struct layout *layout, bsb_names keys)
{
    for (const struct column_spec *column = layout->columns; column->name; column++)
        csv_put_text(out, column->name, ',');
    for (size_t i = 0; i < keys.count; i++) {
        g_autofree char *heading = columns_heading(layout, keys.names[i]);
        csv_put_text(out, heading, ',');
    }
    out->str[out->len - 1] = '\n';
}
