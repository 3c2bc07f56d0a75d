#include "format/readers/lines.h"

#include <inttypes.h>

bool fail_at_line(uint64_t line)
{
    struct failure *failure = failure_current();
    bool is_passing = failure->is_passing;
    failure_set(failure->code, "line %" PRIu64 ": %s", line, failure->message);
    failure->is_passing = is_passing;
    return false;
}

static bool take_partial(struct lines *lines, char ending)
{
    GString *line = lines->partial;
    lines->number += !(lines->ending == '\r' && ending == '\n' && !line->len);
    lines->ending = ending;
    bool text = lines->ignore_encoding ? strlen(line->str) == line->len
                                       : g_utf8_validate_len(line->str, line->len, NULL);
    bool ok = (text || fail(EINVAL, "not UTF-8 text; save the file as UTF-8")) &&
              lines->take(line->str, line->len, lines->user);
    g_string_truncate(line, 0);
    return ok || fail_at_line(lines->number);
}

static size_t line_length(const char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && bytes[length] != '\n' && bytes[length] != '\r')
        length++;
    return length;
}

static bool check_not_binary(const char *start)
{
    static const char *const formats[][2] = {{"PAR1\x15", "a Parquet file"},
                                             {"\x93NUMPY", "a NumPy array"},
                                             {"PK\3\4", "a workbook or a zip archive"},
                                             {"\x1f\x8b", "compressed with gzip"}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_prefix(start, formats[i][0]))
            return fail(EINVAL, "this is %s, and only text is read; save a table as CSV",
                        formats[i][1]);
    return true;
}

bool lines_feed(struct lines *lines, const char *bytes, size_t size)
{
    if (!lines->partial)
        lines->partial = g_string_new(NULL);
    for (const char *end = bytes + size; bytes < end;) {
        size_t length = line_length(bytes, (size_t)(end - bytes));
        if (lines->partial->len + length > MAX_LINE_BYTES)
            return fail(EINVAL, "line %" PRIu64 " is longer than %d bytes", lines->number + 1,
                        MAX_LINE_BYTES);
        g_string_append_len(lines->partial, bytes, (gssize)length);
        if (!lines->number && !check_not_binary(lines->partial->str))
            return false;
        bytes += length;
        if (bytes == end)
            break;
        if (!take_partial(lines, *bytes))
            return false;
        bytes++;
    }
    return true;
}

bool lines_are_open(const struct lines *lines)
{
    return lines->partial && lines->partial->len;
}

bool lines_finish(struct lines *lines)
{
    return !lines_are_open(lines) || take_partial(lines, '\n');
}

void lines_clear(struct lines *lines)
{
    if (lines->partial)
        g_string_free(g_steal_pointer(&lines->partial), true);
}
