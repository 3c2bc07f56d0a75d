#include "h5/table_remove.h"
#include "base/pool.h"

bool table_remove_rows(struct h5 *h5, struct table *table, uint64_t first, uint64_t count)
{
    uint64_t rows = table->rows - count;
    uint64_t row_bytes = table->width * NUMBER_BYTES;
    POOL_AUTO char *values = pool_raw(NULL, rows, row_bytes);
    return values && table_read(h5, table, table->number, 0, first, values) &&
           table_read(h5, table, table->number, first + count, rows - first,
                      values + first * row_bytes) &&
           table_replace(h5, table, table->number, &table->shape, rows) &&
           table_write(h5, table, table->number, 0, rows, values);
}
