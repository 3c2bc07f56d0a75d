#include "base/pool.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/shortcuts.h"
#include "h5/table.h"
#include "header/dataset.h"

enum {
    MIN_TILE_BYTES = 512,
    MAX_TILE_BYTES = 96 << 10,
    /* A table with small tiles is copied when it has outgrown this many. */
    RETILE_AT = 32,
    SMALL_TILE_BYTES = MAX_TILE_BYTES / 8,
    COPY_BYTES = 1 << 20,
};

static uint64_t rows_in(uint64_t bytes, uint64_t width)
{
    return max_u64(bytes / NUMBER_BYTES / max_u64(width, 1), 1);
}

/* Tiles of one size that the rows fill, so that hardly any padding is stored. */
static uint64_t fit_tile(uint64_t rows, uint64_t width)
{
    uint64_t tiles = max_u64(divide_up(rows, rows_in(MAX_TILE_BYTES, width)), 1);
    return max_u64(divide_up(rows, tiles), rows_in(MIN_TILE_BYTES, width));
}

static hid_t create_dataset(hid_t parent, const char *path, const struct table *table,
                            hid_t creation)
{
    hsize_t dims[BSB_MAX_RANK + 1] = {table->rows};
    hsize_t limits[BSB_MAX_RANK + 1] = {table->growable ? H5S_UNLIMITED : table->rows};
    hsize_t tile[BSB_MAX_RANK + 1] = {table->tile_rows};
    int rank = (int)table->shape.rank + 1;
    for (int i = 1; i < rank; i++)
        dims[i] = limits[i] = tile[i] = table->shape.dims[i - 1];
    HID_AUTO hid_t space = H5Screate_simple(rank, dims, limits);
    if (table->growable)
        H5Pset_chunk(creation, rank, tile);
    hid_t dataset = H5Dcreate2(parent, path, number_type(table->number), space, H5P_DEFAULT,
                               creation, H5P_DEFAULT);
    if (dataset < 0)
        h5_error("cannot create %s in %s", path, h5_path(parent));
    return dataset;
}

hid_t table_store(hid_t group, const char *name, enum number number, uint64_t rows, uint64_t width,
                  const void *values)
{
    struct table table = {.number = number, .rows = rows, .shape = {1, {width}}};
    hid_t dataset = create_dataset(group, name, &table, H5P_DEFAULT);
    if (dataset < 0 || !rows ||
        H5Dwrite(dataset, number_type(number), H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return dataset;
    h5_error("cannot write %s", h5_path(dataset));
    h5_cleanup(&dataset);
    return H5I_INVALID_HID;
}

/* HDF5 takes the rest of the last tile for zeros, which reused space may not hold. */
static bool clear_padding(struct h5 *h5, const struct table *table)
{
    uint64_t count = band_count(table);
    uint64_t row_bytes = table->width * NUMBER_BYTES;
    uint64_t size = (count * table->tile_rows - table->rows) * row_bytes;
    uint64_t address = table->tiles[count - 1] + table->tile_rows * row_bytes - size;
    if (!size || address >= h5->device.pager->size)
        return true;
    POOL_AUTO void *zeros = pool_array(NULL, size, 1);
    if (zeros)
        pager_write(h5->device.pager, address, size, zeros);
    return zeros != NULL;
}

/* Has HDF5 give space to the tiles from `first` on, and write nothing there. */
static bool allocate_tiles(struct h5 *h5, struct table *table, hid_t dataset, uint64_t first)
{
    struct device *device = &h5->device;
    uint64_t count = band_count(table);
    uint64_t row_bytes = table->width * NUMBER_BYTES;
    if (!pool_reserve(table, &table->tiles, count, sizeof *table->tiles))
        return false;
    for (uint64_t i = first; i < count; i++) {
        hsize_t corner[BSB_MAX_RANK + 1] = {i * table->tile_rows};
        if (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner, table->tile_rows * row_bytes,
                           &device->probe) < 0)
            return fail_h5("cannot extend %s", table->path);
        table->tiles[i] = device->probed_address;
    }
    table->first_tile = table->tiles[0];
    return first == count || clear_padding(h5, table);
}

bool table_take_tiles(struct h5 *h5, struct table *table, uint64_t first)
{
    if (first == band_count(table))
        return true;
    if (!pool_reserve(table, &table->tiles, band_count(table), sizeof *table->tiles))
        return false;
    for (uint64_t i = first; i < band_count(table); i++)
        table->tiles[i] = space_allocate(h5_space(h5), tile_bytes(table));
    table->first_tile = table->tiles[0];
    return clear_padding(h5, table);
}

struct table *table_enter(struct h5 *h5, const struct table_plan *plan)
{
    struct table *table = map_require_text(h5->tables, plan->path);
    if (!table)
        return NULL;
    pool_free(table->tiles);
    uint64_t width = shape_width(&plan->shape);
    *table = (struct table){.path = map_key(h5->tables, table),
                            .exists = true,
                            .number = plan->number,
                            .rows = plan->rows,
                            .width = width,
                            .shape = plan->shape,
                            .growable = true,
                            .stored_bytes = NUMBER_BYTES,
                            .tile_rows = fit_tile(plan->planned_rows, width),
                            .tile_width = width,
                            .tiled = true,
                            .direct = shortcuts_allowed()};
    table->tiles =
        pool_raw(table, divide_up(table->rows, max_u64(table->tile_rows, 1)), sizeof *table->tiles);
    return table->tiles ? table : NULL;
}

static bool create_table(struct h5 *h5, hid_t parent, const char *name,
                         const struct table_plan *plan, hid_t kept)
{
    struct table *table = table_enter(h5, plan);
    if (!h5->tiled_list) {
        h5->tiled_list = H5Pcreate(H5P_DATASET_CREATE);
        H5Pset_obj_track_times(h5->tiled_list, false);
    }
    HID_AUTO hid_t dataset =
        table ? create_dataset(parent, name, table, h5->tiled_list) : H5I_INVALID_HID;
    return dataset >= 0 && attributes_restore(kept, dataset) &&
           (!table->rows || !table->direct || allocate_tiles(h5, table, dataset, 0));
}

bool table_add(struct h5 *h5, hid_t group, const struct table_plan *plan)
{
    return create_table(h5, group, strrchr(plan->path, '/') + 1, plan, 0);
}

bool table_replace(struct h5 *h5, struct table *table, enum number number, const bsb_shape *shape,
                   uint64_t rows)
{
    const char *path = table->path;
    struct table_plan plan = {path, number, *shape, rows, rows};
    HID_AUTO hid_t kept =
        table->exists ? attributes_keep(h5_file(h5), path, (const char *[]){NULL}) : 0;
    if (kept < 0 || (table->exists && !link_delete(h5, h5_file(h5), path)))
        return false;
    return create_table(h5, h5_file(h5), path, &plan, kept);
}

/* Whether the header is ours, agrees with the table, and has an index with room for `rows`. */
static bool decode_to_extend(struct h5 *h5, struct table *table, uint64_t rows,
                             struct header *header, struct dataset_header *dataset)
{
    if (!table->header && !table_decode(h5, table))
        return false;
    bool has_room = rows <= UINT32_MAX && divide_up(rows, table->tile_rows) <= NODE_CHUNKS;
    if (!has_room || !table->rows || !table->direct || !h5_decode_header(h5, table->header, header))
        return false;
    if (header->block_count != 1 || !dataset_header_decode(h5_space(h5), header, dataset))
        return false;
    return dataset->is_chunked && dataset->is_growable && dataset->rows == table->rows &&
           dataset->chunk_rows == table->tile_rows &&
           memcmp(dataset->chunks, table->tiles, dataset->chunk_count * sizeof *table->tiles) == 0;
}

static bool set_extent(const struct table *table, hid_t dataset, uint64_t rows)
{
    hsize_t dims[BSB_MAX_RANK + 1] = {rows};
    for (unsigned i = 0; i < table->shape.rank; i++)
        dims[i + 1] = table->shape.dims[i];
    if (dataset >= 0 && H5Dset_extent(dataset, dims) >= 0)
        return true;
    return fail_h5("cannot resize %s", table->path) || dataset_blame_filter(dataset);
}

static bool extend_through_hdf5(struct h5 *h5, struct table *table, uint64_t rows)
{
    if (!table_find_tiles(h5, table))
        return false;
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(h5), table->path, H5P_DEFAULT);
    if (!set_extent(table, dataset, rows))
        return false;
    uint64_t old_tiles = band_count(table);
    table->rows = rows;
    table->direct = table->direct && table->tile_width == table->width;
    return !table->direct || allocate_tiles(h5, table, dataset, old_tiles);
}

static bool extend(struct h5 *h5, struct table *table, uint64_t rows)
{
    struct header header;
    struct dataset_header dataset;
    if (!decode_to_extend(h5, table, rows, &header, &dataset))
        return extend_through_hdf5(h5, table, rows);
    dataset.rows = table->rows = rows;
    if (!table_take_tiles(h5, table, dataset.chunk_count))
        return false;
    dataset.chunk_count = band_count(table);
    memcpy(dataset.chunks, table->tiles, dataset.chunk_count * sizeof *table->tiles);
    dataset_header_update(h5_space(h5), &header, &dataset);
    return true;
}

/* Replaces the table by one of `rows` that can grow, and copies as many rows as both have. A
 * dataset outlives its link while it is open. A small one is not, and so its space is used again.
 */
static bool retile(struct h5 *h5, struct table *table, uint64_t rows)
{
    const struct table old = *table;
    uint64_t kept = min_u64(old.rows, rows);
    uint64_t step = min_u64(kept, table_step_rows(&old));
    POOL_AUTO void *values = pool_raw(NULL, step * old.width, NUMBER_BYTES);
    if (!values || !table_read(h5, table, old.number, 0, step, values))
        return false;
    HID_AUTO hid_t rest = kept > step ? H5Dopen2(h5_file(h5), old.path, H5P_DEFAULT) : 0;
    if (rest < 0)
        return fail_open(h5_file(h5), old.path);
    if (!table_replace(h5, table, old.number, &old.shape, rows))
        return false;
    for (uint64_t first = 0; first < kept; first += step) {
        uint64_t count = min_u64(step, kept - first);
        if (first && !table_transfer(&old, rest, false, old.number, first, count, values))
            return false;
        if (!table_write(h5, table, old.number, first, count, values))
            return false;
    }
    return true;
}

bool table_grow(struct h5 *h5, struct table *table, uint64_t rows)
{
    if (rows <= table->rows)
        return true;
    /* One with small tiles is cheap to replace. */
    bool outgrown = rows / table->tile_rows >= RETILE_AT &&
                    table->tile_rows < rows_in(SMALL_TILE_BYTES, table->width) &&
                    table->rows <= rows_in(COPY_BYTES, table->width);
    return outgrown || !table->growable ? retile(h5, table, rows) : extend(h5, table, rows);
}

bool table_write(struct h5 *h5, struct table *table, enum number number, uint64_t first,
                 uint64_t count, const void *values)
{
    return table_gather(h5, table, number, first, count, values, NULL);
}

bool table_gather(struct h5 *h5, struct table *table, enum number number, uint64_t first,
                  uint64_t count, const void *values, struct gathered *gathered)
{
    if (!table_find_tiles(h5, table))
        return false;
    const char *bytes = values;
    for (uint64_t rows, address; count; first += rows, count -= rows) {
        rows = table_extent(table, number, first, count, &address);
        if (!rows) {
            HID_AUTO hid_t dataset = H5Dopen2(h5_file(h5), table->path, H5P_DEFAULT);
            if (!table_transfer(table, dataset, true, number, first, count, (void *)bytes))
                return false;
            table_note_first_tile(table, dataset);
            return true;
        }
        h5_step();
        struct write write = {address, rows * table->width * NUMBER_BYTES, bytes};
        if (!gathered)
            pager_write(h5->device.pager, address, write.size, bytes);
        else if (pool_reserve(gathered, &gathered->writes, gathered->count + 1, sizeof write))
            gathered->writes[gathered->count++] = write;
        else
            return false;
        bytes += write.size;
    }
    /* Past a failure the pager keeps every byte in memory, so this is the place to stop. */
    return pager_is_sound(h5->device.pager);
}

bool table_shift(struct h5 *h5, struct table *table, uint64_t first, uint64_t count, uint64_t to)
{
    uint64_t step = min_u64(count, table_step_rows(table));
    POOL_AUTO void *values = pool_raw(NULL, step * table->width, NUMBER_BYTES);
    bool ok = values != NULL;
    for (uint64_t done = 0; ok && done < count && to != first; done += step) {
        uint64_t rows = min_u64(step, count - done);
        /* No row is overwritten before it has moved. */
        uint64_t offset = to < first ? done : count - done - rows;
        ok = table_read(h5, table, table->number, first + offset, rows, values) &&
             table_write(h5, table, table->number, to + offset, rows, values);
    }
    return ok;
}

/* The table keeps its tiles and filters, so taking back its last row costs one band. */
static bool shrink(struct h5 *h5, struct table *table, uint64_t rows)
{
    h5_note_freeing(h5);
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(h5), table->path, H5P_DEFAULT);
    return set_extent(table, dataset, rows) && table_describe(h5, table, dataset);
}

bool table_remove_rows(struct h5 *h5, struct table *table, uint64_t first, uint64_t count)
{
    uint64_t rows = table->rows - count;
    if (!table_shift(h5, table, first + count, rows - first, first))
        return false;
    return rows && table->growable && table->tiled ? shrink(h5, table, rows)
                                                   : retile(h5, table, rows);
}
