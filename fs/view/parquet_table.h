/* A Parquet file as a source. To the view, each page is one row of an extent, and so are the bounds
 * of one column in one row group. Readers skip rows by those bounds unseen, so they are always
 * exact. */
#pragma once

#include "format/columns.h"
#include "format/printers/parquet.h"
#include "view/generator.h"

struct parquet_table;

/* `values` has room for 3 numbers per row. */
typedef bool column_fn(struct scope *scope, const struct node *node,
                       const struct parquet_table *table, size_t column, uint64_t first,
                       size_t count, int64_t *values);

/* The rows of one column in one row group. */
struct column_chunk {
    const struct node *node;
    const struct parquet_table *table;
    size_t column;
    uint64_t group, first, end;
};

typedef bool bounds_fn(struct scope *scope, const struct column_chunk *chunk,
                       struct parquet_bounds *bounds);

struct parquet_table {
    uint64_t rows;
    size_t width;
    struct parquet_column *columns;
    struct column_of_table {
        const struct parquet_table *table;
    } * handles; /* the data of each column's extents */
    column_fn *load;
    bounds_fn *bound;
    void *data; /* for those two */
    GDestroyNotify free_data;
};

/* It becomes the source's state. What was that before becomes its `data`. */
struct parquet_table *parquet_table_new(struct source *source, column_fn *load, bounds_fn *bound);
/* The columns of the CSV file. */
void parquet_name_columns(struct parquet_table *table, const struct layout *layout, bsb_names keys);
/* Gives the source its extents, once the table has its rows and its columns. Returns true. */
bool parquet_lay_out(struct source *source);
