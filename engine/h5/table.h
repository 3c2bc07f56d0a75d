/* A numeric dataset as rows of 8-byte numbers.
 *
 * "Tile" is our word for an HDF5 chunk, since a chunk is a box of space. A table is "direct" if its
 * tiles hold native 8-byte numbers, unfiltered. Then HDF5 is only asked where they lie, and the
 * bytes move straight between the pager and the caller. */
#pragma once

#include "base/util.h"
#include "h5/state.h"

enum number { NUMBER_FLOAT, NUMBER_INTEGER };
enum { NUMBER_BYTES = 8 };

struct table {
    const char *path;
    bool exists; /* an absent table has no rows */
    enum number number;
    uint64_t rows, width;
    bsb_shape shape; /* of one row */
    bool growable;
    size_t stored_bytes; /* of one number */
    uint64_t tile_rows, tile_width;
    bool tiled; /* otherwise its one piece counts as a tile */
    bool direct;
    uint64_t *tiles; /* the addresses of direct tiles, band by band; NULL until they are needed */
    uint64_t first_tile;
    uint64_t header; /* its address, if we have decoded or encoded it; otherwise 0 */
};

/* NULL on failure. The table is valid until the call ends, or any link is removed or moved. */
struct table *table_open(struct h5 *h5, const char *path);
/* The same for a dataset that is open already. */
struct table *table_of(struct h5 *h5, const char *path, hid_t dataset);

/* Fails with BSB_ECORRUPT if the table has rows of another shape, or floats in place of integers.
 */
bool table_expect(const struct table *table, enum number number, const bsb_shape *shape);

/* On a file that is open for reading, this lets go of the HDF5 mutex meanwhile. */
bool table_read(struct h5 *h5, struct table *table, enum number number, uint64_t first,
                uint64_t count, void *values);

/* A table that can grow, with tiles that suit `planned_rows`. */
struct table_plan {
    const char *path;
    enum number number;
    bsb_shape shape;
    uint64_t rows, planned_rows;
};

/* Makes one in the open group where its path ends. The caller must then write its `rows`. */
bool table_add(struct h5 *h5, hid_t group, const struct table_plan *plan);
/* The same in place of a table, which may be absent. Its attributes stay. */
bool table_replace(struct h5 *h5, struct table *table, enum number number, const bsb_shape *shape,
                   uint64_t rows);
/* Makes a table that cannot grow, and fills it. The caller closes the result. */
hid_t table_store(hid_t group, const char *name, enum number number, uint64_t rows, uint64_t width,
                  const void *values);

/* Adds rows, which the caller must then write. Tiles that have become too small are replaced. */
bool table_grow(struct h5 *h5, struct table *table, uint64_t rows);
bool table_write(struct h5 *h5, struct table *table, enum number number, uint64_t first,
                 uint64_t count, const void *values);
/* The same, but rows of a direct table are only added to `gathered`, a pool block. */
bool table_gather(struct h5 *h5, struct table *table, enum number number, uint64_t first,
                  uint64_t count, const void *values, struct gathered *gathered);
/* Moves rows to another place, which may overlap. */
bool table_shift(struct h5 *h5, struct table *table, uint64_t first, uint64_t count, uint64_t to);
/* Later rows move up. */
bool table_remove_rows(struct h5 *h5, struct table *table, uint64_t first, uint64_t count);

/* How many of `count` rows from `first` lie in one piece in the file, and where. The result is 0
 * unless the table is direct, with whole rows of this kind in tiles that have been found. */
uint64_t table_extent(const struct table *table, enum number number, uint64_t first, uint64_t count,
                      uint64_t *address);

/* ---- Shared by the parts of the implementation ---- */

static inline uint64_t tile_bytes(const struct table *table)
{
    return table->tile_rows * table->tile_width * NUMBER_BYTES;
}

static inline uint64_t band_count(const struct table *table)
{
    return divide_up(table->rows, table->tile_rows);
}

static inline uint64_t tiles_across(const struct table *table)
{
    return divide_up(table->width, table->tile_width);
}

static inline uint64_t tile_count(const struct table *table)
{
    return band_count(table) * tiles_across(table);
}

hid_t number_type(enum number number);
/* Enters a planned table among those that are known, as yet without its tiles. */
struct table *table_enter(struct h5 *h5, const struct table_plan *plan);
/* Takes room at the end of the file for the tiles from `first` on, in a table whose header is ours.
 */
bool table_take_tiles(struct h5 *h5, struct table *table, uint64_t first);
bool table_find_tiles(struct h5 *h5, struct table *table);
/* Each describes the table anew. The first is false, with no error, unless its header is ours. */
bool table_decode(struct h5 *h5, struct table *table);
bool table_describe(struct h5 *h5, struct table *table, hid_t dataset);
/* Versions need `first_tile` even without the shortcuts, where HDF5 allocates it as it writes. This
 * call of HDF5's walks the index, so it is too slow for finding every tile. */
void table_note_first_tile(struct table *table, hid_t dataset);
/* How many rows make one step of work: a megabyte's worth, or one band if that is more. */
uint64_t table_step_rows(const struct table *table);
/* Has HDF5 move the rows, step by step. */
bool table_transfer(const struct table *table, hid_t dataset, bool write, enum number number,
                    uint64_t first, uint64_t count, void *values);

/* HDF5 reports a filter that is not installed as it does damage. If the dataset has one, this turns
 * the current BSB_ECORRUPT into BSB_EVERSION, with the filter's name. It returns false. */
bool dataset_blame_filter(hid_t dataset);
/* Records the failure of an H5Dread or H5Dwrite in that way. */
bool dataset_fail_transfer(hid_t dataset, bool write);

/* Fails with BSB_ECORRUPT if the data is in other files, or is more than this file could hold.
 * `creation` may be H5P_DEFAULT. */
bool dataset_check_storage(const struct h5 *h5, const char *path, hid_t dataset, hid_t creation,
                           uint64_t count, size_t item_bytes);
uint64_t shape_width(const bsb_shape *shape);
bool shape_equal(const bsb_shape *a, const bsb_shape *b);
