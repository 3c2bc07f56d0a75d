/* Compressed tables. Each tile is one column of a band of rows, since a column's numbers are alike.
 */
#pragma once

#include "h5/table.h"

/* What one file needs to make or read such tiles, and the band that was read last. */
struct bands;
struct bands *bands_new(void *owner);

/* Whether a table has native numbers, few enough in a row, and zeros after its last row. */
bool table_suits_gzip(const struct table *table, hid_t type, hid_t creation);
/* Whether its tiles and filters are those that the next function sets. */
bool table_has_gzip(const struct table *table, hid_t creation);
/* Prepares a creation list for the table's rows. Returns the rows of a band. */
uint64_t table_plan_gzip(const struct table *table, hid_t creation);

/* Copies a band of `rows` from the table to a dataset of that plan. */
bool table_compress_band(struct h5 *from, struct table *table, struct bands *bands, hid_t to,
                         uint64_t first, uint64_t rows);

/* Leaves to HDF5 each band that another program has written. */
bool table_read_gzip(struct bands *bands, const struct table *table, hid_t dataset, uint64_t first,
                     uint64_t count, uint64_t *values);

/* H5Dread_chunk, for room of `size` bytes. */
bool tile_read(hid_t dataset, const hsize_t *corner, uint32_t *skipped_filters, void *bytes,
               size_t size);
