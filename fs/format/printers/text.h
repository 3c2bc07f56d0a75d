/* Text for people to read. */
#pragma once

#include "base/memory.h"

/* Appends "1 cell" or "12,000 cells", or without a noun only the number. Returns `out`. */
GString *put_count(GString *out, uint64_t count, const char *noun);

/* Appends fields, row by row, in aligned columns: the first `left` ones on the left. It takes the
 * fields, which may hold anything, out of the array. */
void put_aligned(GString *out, GPtrArray *fields, size_t columns, size_t left);
