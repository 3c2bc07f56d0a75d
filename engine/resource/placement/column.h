/* One kind of value that cells may have. Properties and additional data are the same mechanism: a
 * table in each chunk, whose row i is cell i, and which may be short or absent. */
#pragma once

#include "resource/placement/placement.h"

struct column {
    const char *name; /* of the table, within a chunk */
    enum number number;
    bsb_shape shape;
    union {
        double real;
        int64_t integer;
    } missing;
};

/* By bsb_column. The last is the pattern for additional data. */
extern const struct column columns[BSB_ADDITIONAL + 1];

/* placement_order, for a caller that goes on to the chunks' columns. */
const bsb_chunks *column_chunks(struct call *call, struct placement *set);

/* Additional data has the shape that it has in the first chunk with any. Any chunk can stand for
 * that one in a large set that has not been listed. BSB_ENOENT for a key that the set lacks. */
bool column_find(struct call *call, struct placement *set, bsb_column kind, const char *key,
                 struct column *column);
bool column_of_key(struct call *call, const char *key, const bsb_shape *shape,
                   struct column *column);
bool column_note_shape(struct placement *set, const char *key, const bsb_shape *shape);

/* The chunk's table, checked against the column and the chunk's cells. */
struct table *column_table(struct call *call, const struct placed_chunk *chunk,
                           const struct column *column);
bool column_read(struct call *call, const struct placed_chunk *chunk, const struct column *column,
                 uint64_t first, uint64_t count, void *values);

/* Pads the table to the chunk's cells, and sets rows. With `values == NULL` an empty table stays
 * empty, and other rows keep what they have. */
bool column_write(struct call *call, const struct placed_chunk *chunk, const struct column *column,
                  uint64_t first, uint64_t count, const void *values);
/* The same without the values, which the caller writes to the table. */
struct table *column_reserve(struct call *call, const struct placed_chunk *chunk,
                             const struct column *column, uint64_t first, uint64_t count);
