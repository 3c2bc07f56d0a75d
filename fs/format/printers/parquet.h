/* Parquet whose layout follows from the number of rows, so that any page can be made by itself.
 *
 * The file is the magic; for each row group and column its dictionary, if any, and its pages; and
 * the footer. Nothing is compressed. A page leaves out its NULLs, so its header is padded by as
 * much, in a field that Parquet does not define, and readers skip. */
#pragma once

#include "base/memory.h"

#define PARQUET_MAGIC "PAR1"

enum { PARQUET_PAGE_ROWS = 8192, PARQUET_BOUNDS_BYTES = 18 };

/* Values are given as 8 bytes each. */
enum parquet_type {
    PARQUET_INTEGER,
    PARQUET_REAL, /* NaN is NULL */
    PARQUET_TEXT, /* an index into the words, or -1 for NULL */
};

struct parquet_column {
    char *name;
    enum parquet_type type;
    bool all_null;   /* known to be, so its pages take no room */
    bool is_bounded; /* of numbers without NULL: each row group states its least and greatest */
    size_t words;
    GString *dictionary; /* the whole page; NULL without words */
};

void parquet_set_words(struct parquet_column *column, bsb_names words);
void parquet_column_clear(struct parquet_column *column);

/* The rows of every row group except the last: a whole number of pages. */
uint64_t parquet_group_rows(uint64_t rows);
size_t parquet_page_bytes(const struct parquet_column *column, size_t rows);
/* Overwrites `values`. It does not look at those of a column that is all NULL. */
void parquet_fill_page(const struct parquet_column *column, int64_t *values, size_t rows,
                       char *page);

/* Of reals, their bits. */
struct parquet_bounds {
    int64_t min, max;
};

/* It leaves a gap for the bounds of each row group and bounded column, in that order, and adds
 * their offsets in `out` to `gaps`, as size_t. */
void parquet_put_footer(GString *out, GArray *gaps, const struct parquet_column *columns,
                        size_t count, uint64_t rows);
/* The PARQUET_BOUNDS_BYTES for such a gap. */
void parquet_fill_bounds(struct parquet_bounds bounds, char *bytes);
