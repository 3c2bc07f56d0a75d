#include "format/csv.h"

#include "format/escape.h"

static bool needs_guard(char first)
{
    return first && strchr("=+-@'\t\r", first);
}

void csv_put_text(GString *out, const char *stored, char after)
{
    g_autofree char *valid = g_utf8_make_valid(stored, -1);
    const char *text = valid;
    /* Readers trim bare spaces, and take a bare NA for a missing value. */
    bool quoted = strpbrk(text, ",\"\r\n\t") || *text == ' ' || g_str_has_suffix(text, " ") ||
                  same(text, "NA");
    if (quoted)
        g_string_append_c(out, '"');
    if (needs_guard(*text))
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

void csv_put_integer(GString *out, int64_t value, char after)
{
    char *end = integer_print(text_room(out, NUMBER_BYTES), value);
    *end = after;
    text_advance(out, end + 1);
}

const char *csv_unguard(const char *field)
{
    return field + (field[0] == '\'' && needs_guard(field[1]));
}

#define SPACE_ESCAPE "u0020"

/* As escape_code. */
static int32_t label_code(const char *text)
{
    return g_str_has_prefix(text, SPACE_ESCAPE) ? ' ' : escape_code(text);
}

/* Whether backslashes before this text are special. */
static bool ends_backslashes(const char *text)
{
    return *text == ';' || label_code(text) >= 0;
}

char *labels_join(bsb_names labels)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < labels.count; i++) {
        bool last = i + 1 == labels.count;
        for (const char *at = labels.names[i]; *at;) {
            size_t run = strspn(at, "\\");
            g_string_append_len(text, at, (gssize)run);
            at += run;
            bool is_outer_space = *at == ' ' && (at == labels.names[i] || !at[1]);
            if (ends_backslashes(at) || needs_escape(at) || is_outer_space || (!*at && !last))
                g_string_append_len(text, at - run, (gssize)run);
            if (*at == ';' || is_outer_space)
                g_string_append_c(text, '\\');
            if (needs_escape(at)) {
                at += escape_put(text, at);
            } else if (*at) {
                g_string_append(text, is_outer_space ? SPACE_ESCAPE : (char[]){*at, '\0'});
                at++;
            }
        }
        if (!last)
            g_string_append_c(text, ';');
    }
    return g_string_free(text, false);
}

GStrv labels_split(const char *text)
{
    GPtrArray *labels = g_ptr_array_new();
    g_autoptr(GString) label = g_string_new(NULL);
    size_t length = 0; /* without the bare spaces at its end */
    for (const char *at = text;; at++) {
        size_t run = strspn(at, "\\");
        g_string_append_len(label, at, (gssize)(ends_backslashes(at + run) ? run / 2 : run));
        at += run;
        length = run ? label->len : length;
        if (run % 2 && label_code(at) >= 0) {
            escape_put_bytes(label, label_code(at));
            length = label->len;
            at += ESCAPE_BYTES - 2;
            continue;
        }
        if (*at && (*at != ';' || run % 2)) {
            if (*at != ' ' || label->len)
                g_string_append_c(label, *at);
            length = *at == ' ' ? length : label->len;
            continue;
        }
        if (length)
            g_ptr_array_add(labels, g_strndup(label->str, length));
        g_string_truncate(label, length = 0);
        if (!*at)
            break;
    }
    g_ptr_array_add(labels, NULL);
    return (GStrv)g_ptr_array_free(labels, false);
}

bool heading_names(const char *heading, const char *column)
{
    for (; *heading && *column; heading++, column++)
        if (*column == '_' ? !strchr("_ -.", *heading) : g_ascii_tolower(*heading) != *column)
            return false;
    return *heading == *column;
}

bool csv_is_unnamed(const char *heading)
{
    return !*heading || same(heading, "#") || g_str_has_prefix(heading, "Unnamed: ") ||
           same(heading, "...1");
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
