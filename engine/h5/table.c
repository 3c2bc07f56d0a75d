#include "h5/table.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/group.h"
#include "h5/shortcuts.h"
#include "h5/small_group.h"
#include "header/dataset.h"

enum {
    TILES_FOUND_AT_ONCE = 16,
    MAX_COMPRESSION = 1100, /* deflate's best is 1032 to 1 */
    STEP_BYTES = 1 << 20,
    UNWRITTEN_BYTES = 1 << 20,
    MAX_SCATTERED_TILE_BYTES = 1 << 20,
    MAX_CHUNK_CACHE_BYTES = 64 << 20,
};

hid_t number_type(enum number number)
{
    return number == NUMBER_FLOAT ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
}

uint64_t shape_width(const bsb_shape *shape)
{
    uint64_t width = 1;
    for (unsigned i = 0; i < shape->rank; i++)
        if (__builtin_mul_overflow(width, shape->dims[i], &width))
            return UINT64_MAX;
    return width;
}

bool shape_equal(const bsb_shape *a, const bsb_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

bool dataset_check_storage(const struct h5 *h5, const char *path, hid_t dataset, hid_t creation,
                           uint64_t count, size_t item_bytes)
{
    if (creation &&
        (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0))
        return fail(BSB_ECORRUPT, "%s keeps its data in other files, which are never read", path);
    uint64_t room = h5->device.end + UNWRITTEN_BYTES;
    if (count > room / max_u64(item_bytes, 1) && creation && H5Pget_nfilters(creation) > 0)
        room += min_u64(H5Dget_storage_size(dataset), h5->device.end) * MAX_COMPRESSION;
    return count <= room / max_u64(item_bytes, 1) ||
           fail(BSB_ECORRUPT, "%s declares more data than the file can hold", path);
}

bool dataset_blame_filter(hid_t dataset)
{
    HID_AUTO hid_t creation = H5Dget_create_plist(dataset);
    int count = error_current()->status == BSB_ECORRUPT ? H5Pget_nfilters(creation) : 0;
    for (int i = 0; i < count; i++) {
        char name[80] = "";
        H5Z_filter_t id =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (id >= 0 && H5Zfilter_avail(id) <= 0)
            return fail(BSB_EVERSION,
                        "%s needs the HDF5 filter %d%s%s%s, which is not installed; "
                        "HDF5_PLUGIN_PATH names the folder with such plugins",
                        h5_path(dataset), id, *name ? " (" : "", name, *name ? ")" : "");
    }
    return false;
}

bool dataset_fail_transfer(hid_t dataset, bool write)
{
    h5_error("cannot %s %s", write ? "write" : "read", h5_path(dataset));
    return dataset_blame_filter(dataset);
}

static bool fail_tile_size(const struct table *table)
{
    return fail(BSB_ECORRUPT, "%s has an HDF5 chunk of the wrong size", table->path);
}

/* Where a tile lies. Its size is 0 if it was never written. */
static struct range tile_locate(struct h5 *h5, const struct table *table, hid_t dataset,
                                uint64_t index)
{
    hsize_t corner[BSB_MAX_RANK + 1] = {index / tiles_across(table) * table->tile_rows,
                                        index % tiles_across(table) * table->tile_width};
    return device_probe_chunk(&h5->device, dataset, corner);
}

/* A tile that was never written has no address, and then HDF5 has to supply its fill value. One of
 * the wrong size is damage, on which HDF5 would read past its buffer. */
static bool probe_tile(struct h5 *h5, struct table *table, hid_t dataset, uint64_t index,
                       uint64_t *address)
{
    struct range place = tile_locate(h5, table, dataset, index);
    *address = place.start;
    table->direct = table->direct && place.size;
    return !place.size ||
           place.size == table->tile_rows * table->tile_width * table->stored_bytes ||
           fail_tile_size(table);
}

void table_note_first_tile(struct table *table, hid_t dataset)
{
    hsize_t corner[BSB_MAX_RANK + 1] = {0};
    haddr_t address = HADDR_UNDEF;
    if (!shortcuts_allowed() && table->rows &&
        H5Dget_chunk_info_by_coord(dataset, corner, &(unsigned){0}, &address, &(hsize_t){0}) >= 0 &&
        address != HADDR_UNDEF)
        table->first_tile = address;
}

static bool probe_tiles(struct h5 *h5, struct table *table, hid_t dataset)
{
    uint64_t count = tile_count(table);
    uint64_t *tiles = pool_raw(table, count, sizeof *tiles);
    for (uint64_t i = 0; tiles && table->direct && i < count; i++) {
        if (!probe_tile(h5, table, dataset, i, &tiles[i])) {
            pool_free(tiles);
            return false;
        }
    }
    table->tiles = tiles;
    return tiles != NULL;
}

bool table_find_tiles(struct h5 *h5, struct table *table)
{
    if (!table->direct || table->tiles)
        return true;
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(h5), table->path, H5P_DEFAULT);
    return dataset >= 0 ? probe_tiles(h5, table, dataset) : fail_h5("cannot open %s", table->path);
}

/* Without the probe, HDF5 moves every row. Only the sum of the tiles' sizes is quick to get. */
static bool leave_tiles_to_hdf5(struct table *table, hid_t dataset, bool filtered)
{
    table->direct = false;
    table_note_first_tile(table, dataset);
    if (filtered)
        return true;
    HID_AUTO hid_t space = H5Dget_space(dataset);
    hsize_t count = 0;
    if (H5Dget_num_chunks(dataset, space, &count) < 0)
        return fail_h5("cannot read the layout of %s", table->path);
    return H5Dget_storage_size(dataset) ==
               count * table->tile_rows * table->tile_width * table->stored_bytes ||
           fail_tile_size(table);
}

static bool describe_tiles(struct h5 *h5, struct table *table, hid_t dataset, hid_t creation)
{
    hsize_t tile[BSB_MAX_RANK + 1];
    bsb_shape across = table->shape;
    if (H5Pget_chunk(creation, BSB_MAX_RANK + 1, tile) != (int)across.rank + 1 || !tile[0])
        return fail_h5("cannot read the layout of %s", table->path);
    for (unsigned i = 0; i < across.rank; i++)
        across.dims[i] = tile[i + 1];
    table->tiled = true;
    table->tile_rows = tile[0];
    table->tile_width = shape_width(&across);
    if (!shortcuts_allowed())
        return leave_tiles_to_hdf5(table, dataset, H5Pget_nfilters(creation) != 0);
    table->direct = table->direct && H5Pget_nfilters(creation) == 0 && table->tile_width &&
                    (shape_equal(&across, &table->shape) ||
                     (across.rank == 1 && tile_bytes(table) <= MAX_SCATTERED_TILE_BYTES));
    if (!table->direct)
        return H5Pget_nfilters(creation) != 0 || !table->width || !table->tile_width ||
               probe_tile(h5, table, dataset, 0, &(uint64_t){0});
    if (table->rows / table->tile_rows >= TILES_FOUND_AT_ONCE)
        return probe_tile(h5, table, dataset, 0, &table->first_tile);
    if (!probe_tiles(h5, table, dataset))
        return false;
    table->first_tile = table->rows && table->direct ? table->tiles[0] : 0;
    return true;
}

bool table_describe(struct h5 *h5, struct table *table, hid_t dataset)
{
    /* Data with an address lies in one piece in this file. That spares a slow copy of the list. */
    haddr_t address = H5Dget_offset(dataset);
    HID_AUTO hid_t creation =
        address <= h5->device.end ? H5P_DEFAULT : H5Dget_create_plist(dataset);
    HID_AUTO hid_t type = H5Dget_type(dataset);
    HID_AUTO hid_t space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK];
    hsize_t limits[H5S_MAX_RANK];
    H5T_class_t class = H5Tget_class(type);
    int rank = H5Sget_simple_extent_dims(space, dims, limits);
    if (class != H5T_FLOAT && class != H5T_INTEGER)
        return fail(BSB_ECORRUPT, "%s does not hold numbers", table->path);
    if (rank < 1 || rank > BSB_MAX_RANK + 1)
        return fail(BSB_ECORRUPT, "%s has %d dimensions", table->path, rank);

    pool_free(table->tiles);
    *table = (struct table){.path = table->path,
                            .exists = true,
                            .number = class == H5T_FLOAT ? NUMBER_FLOAT : NUMBER_INTEGER,
                            .rows = dims[0],
                            .shape.rank = (unsigned)rank - 1,
                            .growable = limits[0] == H5S_UNLIMITED,
                            .stored_bytes = H5Tget_size(type)};
    for (int i = 1; i < rank; i++)
        table->shape.dims[i - 1] = dims[i];
    table->width = shape_width(&table->shape);
    /* Neither an empty row nor an empty table may hide a huge size. */
    uint64_t count;
    if (__builtin_mul_overflow(max_u64(table->rows, 1), max_u64(table->width, 1), &count))
        count = UINT64_MAX;
    if (!dataset_check_storage(h5, table->path, dataset, creation, count, table->stored_bytes))
        return false;

    table->direct = table->width && H5Tequal(type, number_type(table->number)) > 0;
    if (creation && H5Pget_layout(creation) == H5D_CHUNKED)
        return describe_tiles(h5, table, dataset, creation);
    table->first_tile = address;
    table->tile_rows = max_u64(table->rows, 1);
    table->tile_width = table->width;
    table->direct = table->direct && table->first_tile <= h5->device.end &&
                    tile_bytes(table) <= h5->device.end - table->first_tile;
    table->tiles = pool_copy(table, &table->first_tile, 1, sizeof *table->tiles);
    return table->tiles != NULL;
}

bool table_decode(struct h5 *h5, struct table *table)
{
    const char *slash = strrchr(table->path, '/');
    const struct group_header *group =
        small_group_decode(h5, table->path, (size_t)(slash - table->path));
    if (!group)
        return false;
    uint64_t address = group_header_link(group, slash + 1);
    if (address == NO_ADDRESS)
        return !table->exists;
    struct header header;
    struct dataset_header found;
    if (!h5_decode_header(h5, address, &header) ||
        !dataset_header_decode(h5_space(h5), &header, &found))
        return false;
    uint64_t *tiles = pool_copy(table, found.chunks, found.chunk_count, sizeof *tiles);
    if (!tiles)
        return false;
    pool_free(table->tiles);
    *table = (struct table){.path = table->path,
                            .exists = true,
                            .number = found.is_float ? NUMBER_FLOAT : NUMBER_INTEGER,
                            .rows = found.rows,
                            .width = found.width,
                            .shape = {found.rank - 1, {found.rank == 2 ? found.width : 0}},
                            .growable = found.is_growable,
                            .stored_bytes = NUMBER_BYTES,
                            .tile_rows = found.chunk_rows,
                            .tile_width = found.width,
                            .tiled = found.is_chunked,
                            .direct = true,
                            .tiles = tiles,
                            .first_tile = found.chunk_count ? tiles[0] : 0,
                            .header = address};
    return true;
}

static bool describe_path(struct h5 *h5, struct table *table)
{
    if (table_decode(h5, table))
        return true;
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(h5), table->path, H5P_DEFAULT);
    if (dataset >= 0)
        return table_describe(h5, table, dataset);
    h5_open_error(h5_file(h5), table->path);
    return !link_exists(h5_file(h5), table->path);
}

struct table *table_of(struct h5 *h5, const char *path, hid_t dataset)
{
    h5_step();
    struct table *table = map_find_text(h5->tables, path);
    if (table)
        return table;
    table = map_require_text(h5->tables, path);
    if (!table)
        return NULL;
    table->path = map_key(h5->tables, table);
    if (dataset >= 0 ? table_describe(h5, table, dataset) : describe_path(h5, table))
        return table;
    map_remove(h5->tables, table);
    return NULL;
}

struct table *table_open(struct h5 *h5, const char *path)
{
    return table_of(h5, path, H5I_INVALID_HID);
}

bool table_expect(const struct table *table, enum number number, const bsb_shape *shape)
{
    if (table->rows == 0)
        return true;
    if (number == NUMBER_INTEGER && table->number != number)
        return fail(BSB_ECORRUPT, "%s holds floats, not integers", table->path);
    return shape_equal(&table->shape, shape) ||
           fail(BSB_ECORRUPT, "%s has rows of %ju numbers in %u dimensions, not %ju in %u",
                table->path, (uintmax_t)table->width, table->shape.rank,
                (uintmax_t)shape_width(shape), shape->rank);
}

uint64_t table_step_rows(const struct table *table)
{
    uint64_t band = table->tiled ? table->tile_rows : 1;
    uint64_t rows = STEP_BYTES / NUMBER_BYTES / max_u64(table->width, 1);
    return max_u64(rows / band, 1) * band;
}

static bool transfer_step(const struct table *table, hid_t dataset, bool write, enum number number,
                          uint64_t first, uint64_t count, void *values)
{
    hsize_t start[BSB_MAX_RANK + 1] = {first};
    hsize_t size[BSB_MAX_RANK + 1] = {count};
    for (unsigned i = 0; i < table->shape.rank; i++)
        size[i + 1] = table->shape.dims[i];
    HID_AUTO hid_t memory = H5Screate_simple((int)table->shape.rank + 1, size, NULL);
    HID_AUTO hid_t file = H5Dget_space(dataset);
    hid_t type = number_type(number);
    return (H5Sselect_hyperslab(file, H5S_SELECT_SET, start, NULL, size, NULL) >= 0 &&
            (write ? H5Dwrite(dataset, type, memory, file, H5P_DEFAULT, values)
                   : H5Dread(dataset, type, memory, file, H5P_DEFAULT, values)) >= 0) ||
           dataset_fail_transfer(dataset, write);
}

bool table_transfer(const struct table *table, hid_t dataset, bool write, enum number number,
                    uint64_t first, uint64_t count, void *values)
{
    if (dataset < 0)
        return fail_h5("cannot open %s", table->path);
    uint64_t step = table_step_rows(table);
    char *bytes = values;
    for (uint64_t rows; count; first += rows, count -= rows) {
        rows = min_u64(count, step - first % step);
        if (!transfer_step(table, dataset, write, number, first, rows, bytes))
            return false;
        bytes += rows * table->width * NUMBER_BYTES;
    }
    return true;
}

/* A reader's table as a dataset, which stays open for a while. The caller does not close it. */
static hid_t table_dataset(struct h5 *h5, const struct table *table)
{
    for (size_t i = 0; i < OPEN_TABLES; i++)
        if (h5->open[i].table == table)
            return h5->open[i].id;
    /* Room for two bands of tiles, so that reading on decodes each tile once. */
    uint64_t band = table->tile_rows * (table->width + table->tile_width) * NUMBER_BYTES;
    HID_AUTO hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, min_u64(2 * band, MAX_CHUNK_CACHE_BYTES), 1);
    unsigned slot = h5->next_open++ % OPEN_TABLES;
    h5_cleanup(&h5->open[slot].id);
    h5->open[slot].id = H5Dopen2(h5_file(h5), table->path, access);
    h5->open[slot].table = h5->open[slot].id >= 0 ? table : NULL;
    return h5->open[slot].id;
}

uint64_t table_extent(const struct table *table, enum number number, uint64_t first, uint64_t count,
                      uint64_t *address)
{
    if (!table->direct || !table->tiles || table->number != number ||
        table->tile_width != table->width)
        return 0;
    uint64_t band = first / table->tile_rows;
    uint64_t within = first % table->tile_rows;
    uint64_t rows = table->tile_rows - within;
    *address = table->tiles[band] + within * table->width * NUMBER_BYTES;
    for (; rows < count && table->tiles[band + 1] == table->tiles[band] + tile_bytes(table); band++)
        rows += table->tile_rows;
    return min_u64(rows, count);
}

/* Reads rows of one band of tiles that are narrower or wider than the table. */
static bool scatter(const struct pager *pager, const struct table *table, uint64_t first,
                    uint64_t rows, uint64_t *buffer, uint64_t *values)
{
    uint64_t stride = table->tile_width;
    const uint64_t *tile = table->tiles + first / table->tile_rows * tiles_across(table);
    for (uint64_t left = 0; left < table->width; left += stride, tile++) {
        if (!pager_read(pager, *tile + first % table->tile_rows * stride * NUMBER_BYTES,
                        rows * stride * NUMBER_BYTES, buffer))
            return false;
        for (uint64_t column = 0; column < min_u64(stride, table->width - left); column++)
            for (uint64_t row = 0; row < rows; row++)
                memcpy(&values[row * table->width + left + column], &buffer[row * stride + column],
                       NUMBER_BYTES);
    }
    return true;
}

static bool read_direct(const struct pager *pager, const struct table *table, uint64_t first,
                        uint64_t count, uint64_t *values)
{
    POOL_AUTO uint64_t *buffer = NULL;
    for (uint64_t rows; count; first += rows, count -= rows, values += rows * table->width) {
        uint64_t address;
        rows = table_extent(table, table->number, first, count, &address);
        if (rows) {
            if (!pager_read(pager, address, rows * table->width * NUMBER_BYTES, values))
                return false;
            continue;
        }
        rows = min_u64(count, table->tile_rows - first % table->tile_rows);
        if (!pool_reserve(NULL, &buffer, rows * table->tile_width, NUMBER_BYTES) ||
            !scatter(pager, table, first, rows, buffer, values))
            return false;
    }
    return true;
}

bool table_read(struct h5 *h5, struct table *table, enum number number, uint64_t first,
                uint64_t count, void *values)
{
    if (count == 0 || table->width == 0)
        return true;
    if (first > table->rows || count > table->rows - first)
        return fail(BSB_ECORRUPT, "%s has only %ju rows", table->path, (uintmax_t)table->rows);
    if (!table_find_tiles(h5, table))
        return false;
    bool direct = table->direct && table->number == number;
    if (h5_is_writable(h5)) {
        HID_AUTO hid_t dataset = direct ? 0 : H5Dopen2(h5_file(h5), table->path, H5P_DEFAULT);
        return direct ? read_direct(h5->device.pager, table, first, count, values)
                      : table_transfer(table, dataset, false, number, first, count, values);
    }
    if (!direct)
        return table_transfer(table, table_dataset(h5, table), false, number, first, count, values);
    h5_pause();
    bool ok = read_direct(h5->device.pager, table, first, count, values);
    h5_resume();
    return ok;
}
