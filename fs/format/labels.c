#include "format/labels.h"

#include "format/escape.h"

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
                char plain[] = {*at, '\0'};
                g_string_append(text, is_outer_space ? SPACE_ESCAPE : plain);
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

const bsb_labelset *labels_find(const bsb_labelsets *sets, int64_t key)
{
    const bsb_labelset *set = bsb_labelsets_find(sets, key);
    if (!set)
        failure_set(EIO, "the set does not define the labels %" G_GINT64_FORMAT, key);
    return set;
}
