/* Cuts UTF-8 text that arrives in pieces into lines. A line ends in LF, CRLF or CR. */
#pragma once

#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_LINE_BYTES = 1 << 20 };

/* `line` has no ending and no byte-order mark, and may be changed. */
typedef bool line_fn(char *line, size_t length, void *user);

struct lines {
    line_fn *take;
    void *user;
    uint64_t number;    /* of the line that is being taken, from 1 */
    const char *ending; /* of that line */
    bool ignore_encoding;
    GString *partial;
    bool after_cr, cut_short;
};

bool lines_feed(struct lines *lines, const char *bytes, size_t size);

/* Whether the text so far stops in the middle of a line. */
bool lines_are_open(const struct lines *lines);

/* Takes such a last line. More lines can follow, but more of that line is refused. */
bool lines_finish(struct lines *lines);

void lines_clear(struct lines *lines);

/* Puts the line's number before the current failure's message. */
bool fail_at_line(uint64_t line);
