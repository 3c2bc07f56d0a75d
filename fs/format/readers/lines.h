/* Cuts UTF-8 text that arrives in pieces into lines. A line ends in LF or CR. The LF of a CRLF
 * ends an empty line that does not count. */
#pragma once

#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of a byte-order mark at the start, or 0. Files that are joined with cat keep theirs.
 */
static inline size_t mark_length(const char *text)
{
    return strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0 : strlen(BYTE_ORDER_MARK);
}

enum { MAX_LINE_BYTES = 1 << 20 };

/* `line` has no ending, and may be changed. */
typedef bool line_fn(char *line, size_t length, void *user);

struct lines {
    line_fn *take;
    void *user;
    uint64_t number; /* of the line that is being taken, from 1 */
    char ending;     /* of that line */
    bool ignore_encoding;
    GString *partial;
};

bool lines_feed(struct lines *lines, const char *bytes, size_t size);

/* Whether the text so far stops in the middle of a line. */
bool lines_are_open(const struct lines *lines);

/* Takes such a last line. Nothing may follow. */
bool lines_finish(struct lines *lines);

void lines_clear(struct lines *lines);

/* Puts the line's number before the current failure's message. */
bool fail_at_line(uint64_t line);
