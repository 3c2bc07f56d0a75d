#include "h5/table_gzip.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/gzip.h"

#include <string.h>

/* BSB keeps a table's tiles as they are when it appends, so they must not be tiny. */
enum { MIN_BAND_ROWS = 256, MAX_WIDTH = 16 };

struct bands {
    struct gzip *gzip;
    uint8_t tile[GZIP_MAX_BYTES];
    /* Connections are read from two tables in turn. */
    struct band {
        const struct table *table;
        uint64_t first;
        uint64_t values[GZIP_MAX_NUMBERS * MAX_WIDTH];
    } kept[2];
    bool latest;
};

struct bands *bands_new(void *owner)
{
    struct bands *bands = pool_raw(owner, 1, sizeof *bands);
    if (!bands || !(bands->gzip = gzip_new(bands))) {
        pool_free(bands);
        return NULL;
    }
    bands->kept[0].table = bands->kept[1].table = NULL;
    bands->latest = 0;
    return bands;
}

static bool has_few_columns(const struct table *table)
{
    return table->shape.rank <= 1 && table->width && table->width <= MAX_WIDTH;
}

bool table_suits_gzip(const struct table *table, hid_t type, hid_t creation)
{
    H5D_fill_value_t fill = H5D_FILL_VALUE_USER_DEFINED;
    H5Pfill_value_defined(creation, &fill);
    return fill != H5D_FILL_VALUE_USER_DEFINED && has_few_columns(table) &&
           H5Tequal(type, number_type(table->number)) > 0;
}

static bool has_filter(hid_t creation, unsigned index, H5Z_filter_t filter)
{
    return H5Pget_filter2(creation, index, NULL, NULL, NULL, 0, NULL, NULL) == filter;
}

bool table_has_gzip(const struct table *table, hid_t creation)
{
    return has_few_columns(table) && table->tile_width == 1 &&
           table->tile_rows <= GZIP_MAX_NUMBERS && H5Pget_nfilters(creation) == 2 &&
           has_filter(creation, 0, H5Z_FILTER_SHUFFLE) &&
           has_filter(creation, 1, H5Z_FILTER_DEFLATE);
}

uint64_t table_plan_gzip(const struct table *table, hid_t creation)
{
    hsize_t tile[] = {divide_up(table->rows, divide_up(table->rows, GZIP_MAX_NUMBERS)), 1};
    if (table->growable)
        tile[0] = max_u64(tile[0], MIN_BAND_ROWS);
    H5Pset_chunk(creation, (int)table->shape.rank + 1, tile);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_INCR);
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, GZIP_LEVEL);
    return tile[0];
}

bool table_compress_band(struct h5 *from, struct table *table, struct bands *bands, hid_t to,
                         uint64_t first, uint64_t rows)
{
    uint64_t *values = bands->kept->values;
    uint64_t stored = min_u64(rows, table->rows - first);
    memset(values + stored * table->width, 0, (rows - stored) * table->width * NUMBER_BYTES);
    if (!table_read(from, table, table->number, first, stored, values))
        return false;
    for (uint64_t column = 0; column < table->width; column++) {
        size_t size = gzip_encode(bands->gzip, values + column, table->width, rows, bands->tile);
        if (!size)
            return false;
        if (H5Dwrite_chunk(to, H5P_DEFAULT, 0, (hsize_t[]){first, column}, size, bands->tile) < 0)
            return fail_h5("cannot copy %s", table->path);
    }
    return true;
}

bool tile_read(hid_t dataset, const hsize_t *corner, uint32_t *skipped_filters, void *bytes,
               size_t size)
{
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped_filters, bytes, &size) >= 0;
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped_filters, bytes) >= 0;
#endif
}

static bool decode_band(struct bands *bands, const struct table *table, hid_t dataset,
                        uint64_t first, uint64_t *values)
{
    for (uint64_t column = 0; column < table->width; column++) {
        const hsize_t corner[] = {first, column};
        hsize_t size = 0;
        uint32_t skipped_filters;
        if (H5Dget_chunk_storage_size(dataset, corner, &size) < 0 || size > sizeof bands->tile ||
            !tile_read(dataset, corner, &skipped_filters, bands->tile, size) || skipped_filters ||
            !gzip_decode(bands->gzip, bands->tile, size, values + column, table->width,
                         table->tile_rows))
            return false;
    }
    return true;
}

static const struct band *band_get(struct bands *bands, const struct table *table, hid_t dataset,
                                   uint64_t first)
{
    for (size_t tries = 0; tries < COUNT_OF(bands->kept); tries++, bands->latest = !bands->latest)
        if (bands->kept[bands->latest].table == table && bands->kept[bands->latest].first == first)
            return &bands->kept[bands->latest];
    if (bands->kept[bands->latest].table != table)
        bands->latest = !bands->latest;
    struct band *band = &bands->kept[bands->latest];
    band->table = NULL;
    if (!decode_band(bands, table, dataset, first, band->values) &&
        !table_transfer(table, dataset, false, table->number, first,
                        min_u64(table->tile_rows, table->rows - first), band->values))
        return NULL;
    band->table = table;
    band->first = first;
    return band;
}

bool table_read_gzip(struct bands *bands, const struct table *table, hid_t dataset, uint64_t first,
                     uint64_t count, uint64_t *values)
{
    for (uint64_t rows; count; first += rows, count -= rows, values += rows * table->width) {
        uint64_t within = first % table->tile_rows;
        const struct band *band = band_get(bands, table, dataset, first - within);
        if (!band)
            return false;
        rows = min_u64(count, table->tile_rows - within);
        memcpy(values, band->values + within * table->width, rows * table->width * NUMBER_BYTES);
    }
    return true;
}
