#include "inspect/dataset.h"

#include "base/names.h"
#include "base/util.h"
#include "h5/table.h"
#include "inspect/types.h"

#include <limits.h>

enum {
    SEGMENT_BYTES = 256 << 10,
    MAX_SEGMENT_BYTES = 16 << 20,
    RENDERED_ELEMENTS = 256,
    MAX_RENDERED_ELEMENTS = 1 << 24,
    MAX_PIECE_BYTES = 64 << 20, /* of an element or a filtered chunk, which are decoded whole */
    MAX_UNWRITTEN_BYTES = 64 << 20,
    MAX_UNWRITTEN_ELEMENTS = 1 << 16, /* that are rendered */
    MAX_UNWRITTEN_TILES = 1 << 16,
    MAX_COMPRESSION = 1100, /* deflate's best is 1032 to 1 */
};

#define MAX_CONTENT_BYTES ((uint64_t)1 << 62)

bool elements_transfer(hid_t id, bool write, hid_t type, const struct extent *extent,
                       uint64_t first, uint64_t count, void *values)
{
    HID_AUTO hid_t file = H5Dget_space(id);
    for (uint64_t moved; count; first += moved, count -= moved) {
        /* The largest box that begins at `first`. */
        hsize_t start[H5S_MAX_RANK];
        hsize_t size[H5S_MAX_RANK];
        uint64_t rest = first;
        bool whole = true;
        moved = 1;
        for (int i = extent->rank; i-- > 0; rest /= extent->dims[i]) {
            start[i] = rest % extent->dims[i];
            size[i] = whole ? min_u64(extent->dims[i] - start[i], count / moved) : 1;
            whole = whole && size[i] == extent->dims[i];
            moved *= size[i];
        }
        HID_AUTO hid_t memory = H5Screate_simple(extent->rank, size, NULL);
        if ((extent->rank &&
             H5Sselect_hyperslab(file, H5S_SELECT_SET, start, NULL, size, NULL) < 0) ||
            (write ? H5Dwrite(id, type, memory, file, H5P_DEFAULT, values)
                   : H5Dread(id, type, memory, file, H5P_DEFAULT, values)) < 0)
            return dataset_fail_transfer(id, write);
        values = (char *)values + moved * H5Tget_size(type);
    }
    return true;
}

void elements_reclaim(hid_t type, uint64_t count, void *values)
{
    HID_AUTO hid_t space = H5Screate_simple(1, &(hsize_t){count}, NULL);
    if (count && type_is_variable(type))
        h5_reclaim(type, space, H5P_DEFAULT, values);
}

/* ---- Describing ---- */

static bool find_filters(struct dataset *dataset, hid_t creation)
{
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){0}, NULL,
                                             sizeof name, name, NULL);
        if (!*name)
            snprintf(name, sizeof name, "filter %d", filter);
        if (!names_add(dataset, &dataset->object.filters, name))
            return false;
    }
    return true;
}

static bool find_sources(struct dataset *dataset, hid_t creation, size_t mappings)
{
    struct text text = {.owner = dataset};
    for (size_t i = 0; i < mappings; i++) {
        char file[PATH_MAX] = "";
        char path[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file, sizeof file - 1);
        H5Pget_virtual_dsetname(creation, i, path, sizeof path - 1);
        text_format(&text, "%s%s:%s", i ? ", " : "", file, path);
    }
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char file[PATH_MAX] = "";
        H5Pget_external(creation, (unsigned)i, sizeof file - 1, file, NULL, NULL);
        text_format(&text, "%s%s", i ? ", " : "", file);
    }
    dataset->object.form = BSB_FORM_EXTERNAL;
    dataset->rendered = false;
    return (dataset->object.target = text_finish(&text)) != NULL;
}

/* An array type adds its dimensions to the dataset's, as it does in numpy. */
static bool find_shape(struct dataset *dataset, hid_t type, hid_t creation)
{
    bsb_object *object = &dataset->object;
    hsize_t dims[2 * H5S_MAX_RANK];
    hsize_t tile[H5S_MAX_RANK];
    int rank = dataset->extent.rank;
    bool chunked = H5Pget_layout(creation) == H5D_CHUNKED;
    int inner = H5Tget_class(type) == H5T_ARRAY ? H5Tget_array_dims2(type, dims + rank) : 0;
    if (inner < 0 || (chunked && H5Pget_chunk(creation, H5S_MAX_RANK, tile) != rank))
        return fail_h5("cannot read the layout of %s", dataset->path);
    object->rank = (size_t)rank + (size_t)inner;
    uint64_t *shapes = pool_raw(dataset, 2 * object->rank, sizeof *shapes);
    if (!shapes)
        return false;
    object->dims = shapes;
    object->chunk_dims = chunked ? shapes + object->rank : NULL;
    dataset->tile_bytes = chunked ? dataset->element_bytes : 0;
    for (int i = 0; i < rank + inner; i++) {
        shapes[i] = i < rank ? dataset->extent.dims[i] : dims[i];
        shapes[rank + inner + i] = chunked && i < rank ? tile[i] : shapes[i];
        if (chunked && i < rank &&
            __builtin_mul_overflow(dataset->tile_bytes, tile[i], &dataset->tile_bytes))
            dataset->tile_bytes = UINT64_MAX;
    }

    HID_AUTO hid_t base = inner ? H5Tget_super(type) : H5Tcopy(type);
    struct text dtype = {.owner = dataset};
    bool fits = type_append_dtype(&dtype, base) && !dataset->extent.null;
    if (!text_finish(&dtype))
        return false;
    object->dtype = fits ? dtype.bytes : "'|O'";
    object->form = H5Tget_class(type) == H5T_STRING && !rank && !dataset->extent.null
                       ? BSB_FORM_TEXT
                   : fits ? BSB_FORM_ARRAY
                          : BSB_FORM_JSON;
    dataset->rendered = !fits;
    return (object->type = type_name(dataset, base)) != NULL;
}

/* Whole bands of chunks where they fit, so that reading on decodes each chunk once. */
static uint64_t fit_segment(const struct dataset *dataset)
{
    const bsb_object *object = &dataset->object;
    uint64_t band = 1;
    if (object->chunk_dims && dataset->extent.rank && dataset->extent.count)
        band = dataset->extent.count / object->dims[0] *
               max_u64(min_u64(object->chunk_dims[0], object->dims[0]), 1);
    uint64_t most = object->filters.count ? MAX_SEGMENT_BYTES : SEGMENT_BYTES;
    uint64_t bands = divide_up(SEGMENT_BYTES, band * dataset->element_bytes);
    return min_u64(bands * band, divide_up(most, dataset->element_bytes));
}

struct dataset *dataset_describe(void *owner, struct h5 *h5, const char *path, hid_t id)
{
    struct dataset *dataset = pool_new(owner, struct dataset);
    if (!dataset || !(dataset->path = pool_text(dataset, path)))
        return NULL;
    bsb_object *object = &dataset->object;
    HID_AUTO hid_t type = H5Dget_type(id);
    HID_AUTO hid_t creation = H5Dget_create_plist(id);
    size_t mappings = 0;
    bool virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    if (virtual)
        H5Pget_virtual_count(creation, &mappings);
    /* Asked for its own extent, a virtual dataset may go and look at its sources. */
    HID_AUTO hid_t space = mappings ? H5Pget_virtual_vspace(creation, 0) : H5Dget_space(id);
    object->kind = BSB_OBJECT_DATASET;
    dataset->element_bytes = H5Tget_size(type);
    if (creation < 0 || !dataset->element_bytes || !extent_of(space, &dataset->extent)) {
        h5_error("cannot describe %s", path);
        return NULL;
    }
    if (!find_shape(dataset, type, creation) || !find_filters(dataset, creation))
        return NULL;
    if (virtual || H5Pget_external_count(creation) != 0)
        return find_sources(dataset, creation, mappings) ? dataset : NULL;
    if (dataset->extent.count > MAX_CONTENT_BYTES / dataset->element_bytes) {
        error_set(BSB_ECORRUPT, "%s declares more data than any file can hold", path);
        return NULL;
    }
    object->bytes_stored = min_u64(H5Dget_storage_size(id), h5->device.end);
    if (dataset->rendered)
        return dataset;

    object->bytes_used = dataset->extent.count * dataset->element_bytes;
    dataset->segment_elements = fit_segment(dataset);
    haddr_t address = H5Dget_offset(id);
    if (object->bytes_stored >= object->bytes_used && address <= h5->device.pager->size &&
        object->bytes_used <= h5->device.pager->size - address)
        dataset->address = address;
    return dataset;
}

/* ---- Reading ---- */

bool dataset_check_readable(const struct dataset *dataset)
{
    const bsb_object *object = &dataset->object;
    bool filtered = object->filters.count > 0;
    if (object->form == BSB_FORM_EXTERNAL)
        return fail(BSB_ECORRUPT, "%s keeps its data in other files, which are never read",
                    dataset->path);
    if (dataset->address)
        return true;
    /* A variable string takes 16 bytes in the file and 8 in memory, which only errs towards yes. */
    uint64_t written =
        object->bytes_stored * (filtered ? MAX_COMPRESSION : 1) / dataset->element_bytes;
    uint64_t unwritten = MAX_UNWRITTEN_BYTES;
    if (dataset->tile_bytes)
        unwritten =
            min_u64(unwritten, min_u64(dataset->tile_bytes, unwritten) * MAX_UNWRITTEN_TILES);
    unwritten /= dataset->element_bytes;
    if (dataset->rendered)
        unwritten = min_u64(unwritten, MAX_UNWRITTEN_ELEMENTS);
    if (dataset->extent.count > written + unwritten)
        return fail(BSB_ECORRUPT, "%s declares far more data than it stores", dataset->path);
    if (dataset->element_bytes > MAX_PIECE_BYTES ||
        (filtered && dataset->tile_bytes > MAX_PIECE_BYTES))
        return fail(BSB_ELIMIT, "%s has elements or filtered chunks of over %d MiB", dataset->path,
                    MAX_PIECE_BYTES >> 20);
    return !dataset->rendered || dataset->extent.count <= MAX_RENDERED_ELEMENTS ||
           fail(BSB_ELIMIT, "%s has over %d values that only JSON can show", dataset->path,
                MAX_RENDERED_ELEMENTS);
}

static uint64_t elements_in(const struct dataset *dataset, uint64_t segment)
{
    return min_u64(dataset->segment_elements,
                   dataset->extent.count - segment * dataset->segment_elements);
}

static bool render_segment(struct rendering *out, const struct dataset *dataset, hid_t id,
                           uint64_t index)
{
    uint64_t first = index * dataset->segment_elements;
    uint64_t count = elements_in(dataset, index);
    HID_AUTO hid_t stored = H5Dget_type(id);
    HID_AUTO hid_t type = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    if (type < 0)
        return fail_h5("cannot read the type of %s", dataset->path);
    POOL_AUTO void *values = pool_array(NULL, count, H5Tget_size(type));
    if (!values)
        return false;
    bool ok = elements_transfer(id, false, type, &dataset->extent, first, count, values);
    if (ok && dataset->object.form == BSB_FORM_TEXT) {
        const char *string = *(const char **)values;
        text_append(&out->text, string ? string : "", string ? strlen(string) : 0);
        out->heap_bytes += string ? heap_size(strlen(string)) : 0;
    } else if (ok) {
        values_render(out, type, &dataset->extent, first, count, values);
        text_append(&out->text, "\n", first + count == dataset->extent.count);
    }
    elements_reclaim(type, count, values);
    return ok && !out->text.failed;
}

bool dataset_measure(struct dataset *dataset, hid_t id)
{
    if (!dataset->rendered)
        return true;
    if (!dataset_check_readable(dataset))
        return false;
    uint64_t fitting = divide_up(SEGMENT_BYTES, dataset->element_bytes);
    dataset->segment_elements = min_u64(RENDERED_ELEMENTS, fitting);
    dataset->segment_count =
        max_u64(divide_up(dataset->extent.count, dataset->segment_elements), 1);
    dataset->offsets = pool_raw(dataset, dataset->segment_count, sizeof *dataset->offsets);
    struct rendering out = {.text.owner = dataset};
    bool ok = dataset->offsets != NULL;
    for (size_t i = 0; ok && i < dataset->segment_count; i++) {
        dataset->offsets[i] = dataset->object.bytes_used;
        out.text.length = 0;
        ok = render_segment(&out, dataset, id, i);
        dataset->object.bytes_used += out.text.length;
    }
    pool_free(out.text.bytes);
    dataset->heap_bytes = out.heap_bytes;
    dataset->object.bytes_stored += out.heap_bytes;
    return ok;
}

bool dataset_segment(void *owner, const struct dataset *dataset, hid_t id, uint64_t offset,
                     struct segment *segment)
{
    if (dataset->offsets) {
        size_t index =
            find_floor(dataset->offsets, dataset->segment_count, sizeof *dataset->offsets, offset);
        struct rendering out = {.text.owner = owner};
        bool ok = render_segment(&out, dataset, id, index);
        *segment = (struct segment){dataset->offsets[index], out.text.length, out.text.bytes};
        return ok && (offset - segment->offset < segment->size ||
                      fail(BSB_ECORRUPT, "%s changed while it was read", dataset->path));
    }
    uint64_t index = offset / dataset->element_bytes / dataset->segment_elements;
    uint64_t first = index * dataset->segment_elements;
    uint64_t count = elements_in(dataset, index);
    HID_AUTO hid_t type = H5Dget_type(id);
    /* Zeroed, as HDF5 may leave what was never written as it finds it. */
    *segment = (struct segment){first * dataset->element_bytes, count * dataset->element_bytes,
                                pool_array(owner, count, dataset->element_bytes)};
    return segment->bytes &&
           elements_transfer(id, false, type, &dataset->extent, first, count, segment->bytes);
}
