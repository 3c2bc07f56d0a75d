/* Splits lines into fields as in RFC 4180. Spaces around a field are not part of it. */
#include "format/readers/record.h"

void record_init(struct record *record, char delimiter)
{
    *record = (struct record){.delimiter = delimiter,
                              .bytes = g_string_new(NULL),
                              .starts = g_array_new(false, false, sizeof(size_t)),
                              .complete = true};
}

void record_clear(struct record *record)
{
    g_string_free(record->bytes, true);
    g_array_unref(record->starts);
}

static const char *after_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* These take a field's text, and return where it stops, or NULL at a quote that is out of place. */

static const char *take_unquoted(struct record *record, const char *at, const char *end)
{
    const char *stop = at;
    for (; stop < end && *stop != record->delimiter; stop++)
        if (*stop == '"')
            return NULL;
    const char *last = stop;
    while (last > at && last[-1] == ' ')
        last--;
    g_string_append_len(record->bytes, at, last - at);
    return stop;
}

static const char *take_quoted(struct record *record, const char *at, const char *end)
{
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 2) {
        bool doubled = quote + 1 < end && quote[1] == '"';
        g_string_append_len(record->bytes, at, quote - at + doubled);
        if (!doubled) {
            record->in_quotes = false;
            const char *stop = after_spaces(quote + 1, end);
            return stop == end || *stop == record->delimiter ? stop : NULL;
        }
    }
    g_string_append_len(record->bytes, at, end - at);
    return end;
}

bool record_feed(struct record *record, const char *line, size_t length, char ending)
{
    const char *end = line + length;
    if (record->complete) {
        g_string_truncate(record->bytes, 0);
        g_array_set_size(record->starts, 0);
        record->complete = false;
    }
    if (!record->in_quotes && after_spaces(line, end) == end)
        return true;
    for (const char *at = line; !record->complete; at++) {
        if (!record->in_quotes) {
            g_array_append_val(record->starts, record->bytes->len);
            at = after_spaces(at, end);
            record->in_quotes = at < end && *at == '"';
            at += record->in_quotes;
        }
        at = record->in_quotes ? take_quoted(record, at, end) : take_unquoted(record, at, end);
        if (!at)
            return fail(EINVAL, "a quote is out of place");
        if (record->in_quotes) {
            g_string_append_c(record->bytes, ending);
            break;
        }
        g_string_append_c(record->bytes, '\0');
        record->complete = at == end;
    }
    return true;
}
