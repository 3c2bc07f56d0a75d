/* Text for people to read. */
#pragma once

#include "base/memory.h"

/* Appends "1 cell" or "12,000 cells", or without a noun only the number. Returns `out`. */
GString *put_count(GString *out, uint64_t count, const char *noun);
/* Only the number, for g_free. */
char *count_text(uint64_t count);

/* Takes fields, row by row, of which the first `left` of each row are names. */
typedef void table_fn(GString *out, GPtrArray *fields, size_t columns, size_t left);

/* Appends a line of anything, as valid UTF-8 without control characters. */
void put_line(GString *out, const char *text);

/* Appends fields, row by row, in aligned columns: the first `left` ones on the left. It takes the
 * fields, which may hold anything, out of the array. */
void put_aligned(GString *out, GPtrArray *fields, size_t columns, size_t left);
