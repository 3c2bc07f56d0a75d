#include "h5/table_gzip.h"

#include "base/helper.h"
#include "base/pool.h"
#include "base/util.h"
#include "h5/gzip.h"

#include <string.h>

/* BSB keeps a table's tiles as they are when it appends, so they must not be tiny. */
enum { MIN_BAND_ROWS = 256, MAX_WIDTH = 16 };
/* Up to this many tiles are worked on at once, by two threads. */
enum { RUN_TILES = 24 };
/* A reader of connections takes two tables in turn. A writer fills one run while the others are
 * compressed, so that neither thread has to wait for the other. */
enum { READER_RUNS = 2, WRITER_RUNS = 5 };
_Static_assert(WRITER_RUNS *RUN_TILES <= MAX_OFFERED_ITEMS, "the helper's queue is too short");

/* Bands that follow each other. */
struct run {
    const struct table *table; /* whose rows a reader finds here, or NULL */
    uint64_t first, band_rows, width, count;
    hid_t target; /* for which a writer has yet to store them, or 0 */
    struct offer offer;
    const struct pager *pager;
    struct gzip *const *gzip;
    struct range places[RUN_TILES];
    bool decoded[RUN_TILES];
    uint64_t values[RUN_TILES * GZIP_MAX_NUMBERS];
    uint8_t tiles[RUN_TILES][GZIP_MAX_BYTES];
};

struct bands {
    struct helper helper;
    struct gzip *gzip[WORKING_THREADS];
    size_t count, latest;
    struct run *runs[WRITER_RUNS];
};

static struct run *run_new(struct bands *bands)
{
    struct run *run = pool_raw(bands, 1, sizeof *run);
    if (run) {
        memset(run, 0, offsetof(struct run, values));
        run->gzip = bands->gzip;
    }
    return run;
}

static struct bands *bands_of(size_t runs)
{
    struct bands *bands = pool_new(NULL, struct bands);
    bool ok = bands != NULL;
    for (; ok && bands->count < runs; bands->count++)
        ok = (bands->runs[bands->count] = run_new(bands)) != NULL;
    for (size_t i = 0; ok && i < WORKING_THREADS; i++)
        ok = (bands->gzip[i] = gzip_new(bands)) != NULL;
    if (ok)
        return bands;
    pool_free(bands);
    return NULL;
}

struct bands *bands_new(void)
{
    return bands_of(WRITER_RUNS);
}

void bands_free(struct bands *bands)
{
    if (!bands)
        return;
    helper_stop(&bands->helper);
    for (size_t i = 0; i < bands->count; i++)
        h5_cleanup(&bands->runs[i]->target);
    pool_free(bands);
}

/* Gives the oldest run. */
static struct run *take_turns(struct bands *bands)
{
    bands->latest = (bands->latest + 1) % bands->count;
    return bands->runs[bands->latest];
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

bool table_has_gzip_tiles(const struct table *table)
{
    return has_few_columns(table) && table->tile_width == 1 && table->tile_rows <= GZIP_MAX_NUMBERS;
}

bool list_has_gzip_filters(hid_t creation)
{
    return H5Pget_nfilters(creation) == 2 && has_filter(creation, 0, H5Z_FILTER_SHUFFLE) &&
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

static void run_start(struct run *run, const struct table *table, uint64_t first,
                      uint64_t band_rows)
{
    run->first = first;
    run->band_rows = band_rows;
    run->width = table->width;
    run->count = min_u64(divide_up(table->rows - first, band_rows), RUN_TILES / table->width);
}

static uint64_t *band_values(struct run *run, uint64_t band)
{
    return run->values + band * run->band_rows * run->width;
}

static void encode_tile(void *user, unsigned thread, size_t tile)
{
    struct run *run = user;
    run->places[tile].size =
        gzip_encode(run->gzip[thread], band_values(run, tile / run->width) + tile % run->width,
                    run->width, run->band_rows, run->tiles[tile]);
}

static bool store_run(struct bands *bands, struct run *run)
{
    helper_finish(&bands->helper, &run->offer);
    HID_AUTO hid_t to = run->target;
    run->target = 0;
    for (uint64_t tile = 0; to && tile < run->count * run->width; tile++) {
        const hsize_t corner[] = {run->first + tile / run->width * run->band_rows,
                                  tile % run->width};
        size_t size = run->places[tile].size;
        if (!size)
            return fail(BSB_ENOMEM, "zlib cannot compress %s", h5_path(to));
        if (H5Dwrite_chunk(to, H5P_DEFAULT, 0, corner, size, run->tiles[tile]) < 0)
            return fail_h5("cannot copy %s", h5_path(to));
    }
    return true;
}

uint64_t table_compress_bands(struct h5 *from, struct table *table, struct bands *bands, hid_t to,
                              uint64_t first, uint64_t band_rows)
{
    struct run *run = take_turns(bands);
    if (!store_run(bands, run))
        return 0;
    run_start(run, table, first, band_rows);
    uint64_t rows = min_u64(run->count * band_rows, table->rows - first);
    memset(run->values + rows * run->width, 0,
           (run->count * band_rows - rows) * run->width * NUMBER_BYTES);
    if (!table_read(from, table, table->number, first, rows, run->values))
        return 0;
    H5Iinc_ref(run->target = to);
    helper_offer(&bands->helper, &run->offer, run->count * run->width, encode_tile, run);
    return rows;
}

bool bands_flush(struct bands *bands)
{
    bool ok = true;
    for (size_t i = 0; ok && i < bands->count; i++)
        ok = store_run(bands, take_turns(bands));
    return ok;
}

static void decode_band(void *user, unsigned thread, size_t band)
{
    struct run *run = user;
    uint8_t *bytes = run->tiles[thread];
    bool ok = true;
    for (uint64_t column = 0; ok && column < run->width; column++) {
        struct range place = run->places[band * run->width + column];
        ok = place.size <= GZIP_MAX_BYTES &&
             pager_read(run->pager, place.start, place.size, bytes) &&
             gzip_decode(run->gzip[thread], bytes, place.size, band_values(run, band) + column,
                         run->width, run->band_rows);
    }
    run->decoded[band] = ok;
}

static bool decode_run(struct h5 *h5, const struct table *table, struct run *run)
{
    uint64_t before = run->first / run->band_rows * run->width;
    for (uint64_t tile = 0; tile < run->count * run->width; tile++)
        run->places[tile] = table->gzip_tiles
                                ? table->gzip_tiles[before + tile]
                                : tile_locate(h5, table, table_dataset(h5, table), before + tile);
    run->pager = h5->device.pager;
    if (run->count > 1)
        helper_offer(&h5->bands->helper, &run->offer, run->count, decode_band, run);
    else
        decode_band(run, 0, 0);
    helper_finish(&h5->bands->helper, &run->offer);
    for (uint64_t band = 0; band < run->count; band++) {
        uint64_t first = run->first + band * run->band_rows;
        if (!run->decoded[band] &&
            !table_transfer(table, table_dataset(h5, table), false, table->number, first,
                            min_u64(run->band_rows, table->rows - first), band_values(run, band)))
            return false;
    }
    return true;
}

static const struct run *run_with(struct h5 *h5, const struct table *table, uint64_t row)
{
    struct run *run = h5->bands->runs[h5->bands->latest];
    if (run->table != table)
        run = take_turns(h5->bands);
    if (run->table == table && row - run->first < run->count * run->band_rows)
        return run;
    run_start(run, table, row - row % (RUN_TILES / table->width * table->tile_rows),
              table->tile_rows);
    run->table = decode_run(h5, table, run) ? table : NULL;
    return run->table ? run : NULL;
}

bool table_read_gzip(struct h5 *h5, const struct table *table, uint64_t first, uint64_t count,
                     uint64_t *values)
{
    if (!h5->bands && !(h5->bands = bands_of(READER_RUNS)))
        return false;
    for (uint64_t rows; count; first += rows, count -= rows, values += rows * table->width) {
        const struct run *run = run_with(h5, table, first);
        if (!run)
            return false;
        uint64_t within = first - run->first;
        rows = min_u64(count, run->count * run->band_rows - within);
        memcpy(values, run->values + within * table->width, rows * table->width * NUMBER_BYTES);
    }
    return true;
}
