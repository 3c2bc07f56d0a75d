/* Compressed tables. Each tile is one column of a band of rows, since a column's numbers are alike.
 */
#pragma once

#include "h5/table.h"

/* What one file needs to make or read such tiles, and the bands that were read last. */
struct bands;
struct bands *bands_new(void);
void bands_free(struct bands *bands);

/* Whether a table has native numbers, few enough in a row, and zeros after its last row. */
bool table_suits_gzip(const struct table *table, hid_t type, hid_t creation);
/* Prepares a creation list for the table's rows. Returns the rows of a band. */
uint64_t table_plan_gzip(const struct table *table, hid_t creation);
/* Whether a table's tiles, and a list's filters, are of the kind that such a plan has. */
bool table_has_gzip_tiles(const struct table *table);
bool list_has_gzip_filters(hid_t creation);

/* Copies the table's rows from `first` on to a dataset of that plan, some bands at a time. Returns
 * how many, or 0 on failure. They are stored by a later call, or by bands_flush. */
uint64_t table_compress_bands(struct h5 *from, struct table *table, struct bands *bands, hid_t to,
                              uint64_t first, uint64_t band_rows);
bool bands_flush(struct bands *bands);

/* Leaves to HDF5 each band that another program has written. */
bool table_read_gzip(struct h5 *h5, const struct table *table, uint64_t first, uint64_t count,
                     uint64_t *values);
