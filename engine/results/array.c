#include "results/array.h"

#include "base/util.h"
#include "disk/io.h"
#include "h5/shortcuts.h"
#include "h5/table.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { ITEM_BYTES = 8 };

static bool count_items(const struct h5 *h5, hid_t dataset, uint64_t *count)
{
    HID_AUTO hid_t creation = H5Dget_create_plist(dataset);
    /* First without a count, as HDF5 looks into other files for the shape of a virtual dataset. */
    if (creation < 0)
        return fail_h5("cannot read the layout of %s", h5_path(dataset));
    if (!dataset_check_storage(h5, h5_path(dataset), dataset, creation, 0, 1))
        return false;
    HID_AUTO hid_t space = H5Dget_space(dataset);
    hssize_t items = H5Sget_simple_extent_npoints(space);
    if (items < 0 || H5Sget_simple_extent_ndims(space) != 1)
        return fail(BSB_ECORRUPT, "%s is not a list", h5_path(dataset));
    *count = (uint64_t)items;
    return dataset_check_storage(h5, h5_path(dataset), dataset, creation, *count, 1);
}

hid_t array_open(const struct h5 *h5, hid_t parent, const char *path, uint64_t *count)
{
    hid_t dataset = H5Dopen2(parent, path, H5P_DEFAULT);
    if (dataset < 0)
        h5_error("cannot open %s/%s", h5_path(parent), path);
    if (dataset < 0 || count_items(h5, dataset, count))
        return dataset;
    h5_cleanup(&dataset);
    return H5I_INVALID_HID;
}

static bool fail_incomplete(hid_t dataset)
{
    return fail(BSB_ECORRUPT, "a part of %s is missing", h5_path(dataset));
}

static bool locate_chunks(struct arena *arena, struct h5 *h5, hid_t dataset, struct array *array)
{
    uint64_t count = divide_up(array->count, array->chunk_items);
    uint64_t *chunks = arena_array(arena, count, sizeof *chunks);
    uint64_t end = h5->device.pager->size;
    for (uint64_t i = 0; chunks && i < count; i++) {
        struct range place =
            device_probe_chunk(&h5->device, dataset, (hsize_t[2]){i * array->chunk_items});
        if (place.size != array->chunk_items * ITEM_BYTES || place.size > end ||
            place.start > end - place.size)
            return fail_incomplete(dataset);
        chunks[i] = place.start;
    }
    return (array->chunks = chunks);
}

static bool copy_values(struct arena *arena, hid_t dataset, hid_t type, struct array *array)
{
    uint64_t *values = arena_array(arena, array->count, ITEM_BYTES);
    return (array->values = values) &&
           (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 ||
            dataset_fail_transfer(dataset, false));
}

static double rounding_of(hid_t type)
{
    size_t bits = DBL_MANT_DIG - 1;
    if (H5Tget_class(type) == H5T_FLOAT)
        H5Tget_fields(type, NULL, NULL, NULL, NULL, &bits);
    return ldexp(0.5, -(int)bits);
}

bool array_describe(struct arena *arena, struct h5 *h5, hid_t parent, const char *path, hid_t type,
                    struct array *array)
{
    *array = (struct array){0};
    arena_step(arena);
    HID_AUTO hid_t dataset = array_open(h5, parent, path, &array->count);
    if (dataset < 0 || !array->count)
        return dataset >= 0;
    HID_AUTO hid_t creation = H5Dget_create_plist(dataset);
    HID_AUTO hid_t stored = H5Dget_type(dataset);
    if (H5Tget_class(stored) != H5T_INTEGER && H5Tget_class(stored) != H5Tget_class(type))
        return fail(BSB_ECORRUPT, "%s has values of the wrong type", h5_path(dataset));
    array->rounding = rounding_of(stored);
    bool is_packed = H5Pget_nfilters(creation) != 0;
    hsize_t chunk_items = 0;
    bool is_chunked = H5Pget_chunk(creation, 1, &chunk_items) == 1 && chunk_items;
    array->chunk_items = is_chunked ? chunk_items : array->count;
    if (is_chunked && !is_packed && shortcuts_allowed() && H5Tequal(stored, type) > 0)
        return locate_chunks(arena, h5, dataset, array);
    /* HDF5 would give zeros for what was never written. */
    HID_AUTO hid_t space = H5Dget_space(dataset);
    hsize_t written = H5Dget_storage_size(dataset) > 0;
    if (is_chunked && H5Dget_num_chunks(dataset, space, &written) < 0)
        return fail_h5("cannot read the layout of %s", h5_path(dataset));
    if (written < divide_up(array->count, array->chunk_items))
        return fail_incomplete(dataset);
    return copy_values(arena, dataset, type, array);
}

bool array_read(const struct array *array, int fd, uint64_t first, size_t count, void *items)
{
    if (array->values)
        return memcpy(items, array->values + first, count * ITEM_BYTES);
    for (char *at = items; count;) {
        uint64_t within = first % array->chunk_items;
        size_t part = min_u64(count, array->chunk_items - within);
        if (!io_read(fd, array->chunks[first / array->chunk_items] + within * ITEM_BYTES,
                     part * ITEM_BYTES, at, "the results"))
            return false;
        at += part * ITEM_BYTES;
        first += part;
        count -= part;
    }
    return true;
}
