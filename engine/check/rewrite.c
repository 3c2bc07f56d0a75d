#include "check/rewrite.h"

#include "base/util.h"
#include "check/checker.h"
#include "h5/attribute.h"
#include "h5/free_space.h"
#include "inspect/dataset.h"
#include "inspect/walk.h"

enum {
    STEP_BYTES = 1 << 20,
    MAX_TILE_BYTES = 96 << 10,
    /* BSB keeps a table's tiles as they are when it appends, so they must not be tiny. */
    MIN_TILE_BYTES = 512,
    /* Less than this would not pay for the index that tiles need. */
    MIN_COMPRESSED_BYTES = 8192,
    /* Compressed tiles are the columns of a band of rows, since a column's numbers are alike. */
    MIN_BAND_ROWS = 256,
    MAX_BAND_ROWS = 8192,
    MAX_COMPRESSED_COLUMNS = 16,
    GZIP_LEVEL = 1,
};

struct rewrite {
    struct h5 *from, *to;
    const bsb_observer *observer;
    const char *path;
    uint64_t done; /* bytes of the old file */
    char *buffer;
    bool compresses;
};

static bool advance(struct rewrite *job, uint64_t bytes)
{
    job->done += bytes;
    /* Past a failed write the pager keeps every byte in memory. */
    return pager_is_sound(job->to->device.pager) &&
           observer_allows(job->observer, job->path, job->done, job->from->device.end);
}

static bool check_no_reference(const struct rewrite *job, hid_t type)
{
    return H5Tdetect_class(type, H5T_REFERENCE) <= 0 ||
           fail(BSB_ELIMIT, "%s holds HDF5 references, which a new file would break", job->path);
}

static herr_t find_reference(hid_t object, const char *name, const H5A_info_t *info, void *job)
{
    HID_AUTO hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    HID_AUTO hid_t type = H5Aget_type(attribute);
    return !check_no_reference(job, type);
}

static bool copy_annotations(struct rewrite *job, hid_t from)
{
    bool has_comment = H5Oget_comment(from, job->buffer, STEP_BYTES) > 0;
    h5_object_info info;
    if (!has_comment && h5_get_info(from, ".", &info, H5O_INFO_NUM_ATTRS, H5P_DEFAULT) >= 0 &&
        !info.num_attrs)
        return true;
    HID_AUTO hid_t to = H5Oopen(h5_file(job->to), job->path, H5P_DEFAULT);
    if (to < 0)
        return fail_h5("cannot copy %s", job->path);
    if (H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, find_reference, job) > 0 ||
        !attributes_copy(from, to, (const char *[]){NULL}))
        return false;
    return !has_comment || H5Oset_comment(to, job->buffer) >= 0 ||
           fail_h5("cannot copy the comment of %s", job->path);
}

/* For what has no padding to lose, or must keep its layout. Filtered chunks are not decoded. */
static bool copy_as_it_is(const struct rewrite *job)
{
    HID_AUTO hid_t options = H5Pcreate(H5P_OBJECT_COPY);
    H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG);
    return H5Ocopy(h5_file(job->from), job->path, h5_file(job->to), job->path, options,
                   H5P_DEFAULT) >= 0 ||
           fail_h5("cannot copy %s", job->path);
}

static hid_t create_like(const struct rewrite *job, hid_t from, hid_t type, hid_t creation)
{
    HID_AUTO hid_t space = H5Dget_space(from);
    H5Pset_obj_track_times(creation, false);
    hid_t to =
        H5Dcreate2(h5_file(job->to), job->path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (to < 0)
        h5_error("cannot copy %s", job->path);
    return to;
}

/* In steps of bytes, since a stored file is a single element of up to 2 GiB. */
static bool copy_contiguous(struct rewrite *job, const struct dataset *dataset, hid_t from,
                            hid_t type, hid_t creation)
{
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    HID_AUTO hid_t to = create_like(job, from, type, creation);
    haddr_t address = H5Dget_offset(to);
    bool ok = to >= 0 && (address != HADDR_UNDEF || fail_h5("cannot copy %s", job->path));
    for (uint64_t at = 0; ok && at < dataset->object.bytes_used; at += STEP_BYTES) {
        size_t size = min_u64(STEP_BYTES, dataset->object.bytes_used - at);
        if (!pager_read(job->from->device.pager, dataset->address + at, size, job->buffer))
            return false;
        pager_write(job->to->device.pager, address + at, size, job->buffer);
        ok = advance(job, size);
    }
    return ok;
}

/* Gives it tiles of this shape, and copies some bands of them at a time. */
static bool copy_into_tiles(struct rewrite *job, const struct dataset *dataset, hid_t from,
                            hid_t type, hid_t creation, const hsize_t *tile)
{
    const struct extent *extent = &dataset->extent;
    H5Pset_chunk(creation, extent->rank, tile);
    HID_AUTO hid_t to = create_like(job, from, type, creation);
    uint64_t band_elements = extent->count / extent->dims[0] * tile[0];
    uint64_t step = STEP_BYTES / (band_elements * dataset->element_bytes) * band_elements;
    bool ok = to >= 0;
    for (uint64_t first = 0; ok && first < extent->count; first += step) {
        uint64_t count = min_u64(step, extent->count - first);
        memset(job->buffer, 0, count * dataset->element_bytes);
        ok = elements_transfer(from, false, type, extent, first, count, job->buffer) &&
             elements_transfer(to, true, type, extent, first, count, job->buffer) &&
             advance(job, count * dataset->element_bytes);
    }
    return ok && advance(job, dataset->object.bytes_stored - dataset->object.bytes_used);
}

/* The rows of a band, of one size that the dataset's rows fill. */
static uint64_t fit_band(hid_t dataset, uint64_t least, uint64_t most)
{
    hsize_t dims[H5S_MAX_RANK];
    hsize_t limits[H5S_MAX_RANK];
    HID_AUTO hid_t space = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(space, dims, limits);
    uint64_t rows = divide_up(dims[0], divide_up(dims[0], max_u64(most, 1)));
    return limits[0] == H5S_UNLIMITED ? max_u64(rows, least) : rows;
}

/* Its tiles get whole rows. */
static bool copy_retiled(struct rewrite *job, const struct dataset *dataset, hid_t from, hid_t type,
                         hid_t creation)
{
    hsize_t tile[H5S_MAX_RANK];
    uint64_t row_bytes = dataset->object.bytes_used / dataset->extent.dims[0];
    memcpy(tile, dataset->extent.dims, sizeof tile);
    tile[0] = fit_band(from, MIN_TILE_BYTES / row_bytes, MAX_TILE_BYTES / row_bytes);
    return copy_into_tiles(job, dataset, from, type, creation, tile);
}

static bool gains_by_compression(const struct dataset *dataset, hid_t type)
{
    const struct extent *extent = &dataset->extent;
    H5T_class_t class = H5Tget_class(type);
    bool has_numbers =
        (class == H5T_INTEGER || class == H5T_FLOAT) && dataset->element_bytes <= sizeof(uint64_t);
    bool is_narrow =
        extent->rank == 1 || (extent->rank == 2 && extent->dims[1] <= MAX_COMPRESSED_COLUMNS);
    return has_numbers && is_narrow &&
           (dataset->object.chunk_dims || dataset->object.bytes_used >= MIN_COMPRESSED_BYTES);
}

static bool copy_compressed(struct rewrite *job, const struct dataset *dataset, hid_t from,
                            hid_t type, hid_t creation)
{
    const hsize_t tile[] = {fit_band(from, MIN_BAND_ROWS, MAX_BAND_ROWS), 1};
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_INCR);
    if (H5Pset_shuffle(creation) < 0 || H5Pset_deflate(creation, GZIP_LEVEL) < 0)
        return fail_h5("cannot compress %s", job->path);
    return copy_into_tiles(job, dataset, from, type, creation, tile);
}

static bool copy_dataset(struct rewrite *job, hid_t from)
{
    POOL_AUTO void *pool = pool_raw(NULL, 0, 1);
    const struct dataset *dataset =
        pool ? dataset_describe(pool, job->from, job->path, from) : NULL;
    HID_AUTO hid_t stored = H5Dget_type(from);
    HID_AUTO hid_t type = H5Tcopy(stored);
    HID_AUTO hid_t creation = H5Dget_create_plist(from);
    if (!dataset || !check_no_reference(job, type))
        return false;
    const bsb_object *object = &dataset->object;
    /* What stores less than it declares has holes, which stay holes. */
    bool dense =
        object->bytes_used && object->bytes_stored >= object->bytes_used && !object->filters.count;
    if (dense && job->compresses && gains_by_compression(dataset, type))
        return copy_compressed(job, dataset, from, type, creation);
    if (dense && dataset->address)
        return copy_contiguous(job, dataset, from, type, creation);
    if (dense && object->chunk_dims && object->bytes_used / object->dims[0] <= STEP_BYTES)
        return copy_retiled(job, dataset, from, type, creation);
    return copy_as_it_is(job) && advance(job, object->bytes_stored);
}

static bool create_group(const struct rewrite *job, hid_t from)
{
    /* A group's own list still points into the old file, so only its settings are taken. */
    HID_AUTO hid_t old = H5Gget_create_plist(from);
    HID_AUTO hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    unsigned order = 0;
    H5Pget_attr_creation_order(old, &order);
    H5Pset_attr_creation_order(creation, order);
    H5Pset_attr_phase_change(creation, FEW_ATTRIBUTES, FEW_ATTRIBUTES / 2);
    H5Pset_obj_track_times(creation, false);
    HID_AUTO hid_t to = H5Gcreate2(h5_file(job->to), job->path, H5P_DEFAULT, creation, H5P_DEFAULT);
    return to >= 0 || fail_h5("cannot copy %s", job->path);
}

static bool copy_object(struct rewrite *job, const struct node *node)
{
    HID_AUTO hid_t from = H5Oopen(h5_file(job->from), job->path, H5P_DEFAULT);
    if (from < 0)
        return fail_open(h5_file(job->from), job->path);
    bool made = node->type == H5O_TYPE_DATASET ? copy_dataset(job, from)
                : node->type == H5O_TYPE_GROUP
                    ? strcmp(job->path, "/") == 0 || create_group(job, from)
                    : copy_as_it_is(job);
    return made && copy_annotations(job, from);
}

static bool copy_link(const struct rewrite *job, const struct node *node)
{
    POOL_AUTO void *pool = pool_raw(NULL, 0, 1);
    hid_t to = h5_file(job->to);
    const char *file = NULL;
    const char *target = node->first;
    if (!target && node->link != H5L_TYPE_SOFT && node->link != H5L_TYPE_EXTERNAL)
        return fail(BSB_ELIMIT, "%s is a link of an unknown class", job->path);
    if (!target && !(pool && node_target(pool, h5_file(job->from), node, &file, &target)))
        return false;
    return (node->first ? H5Lcreate_hard(to, target, to, job->path, H5P_DEFAULT, H5P_DEFAULT)
            : file      ? H5Lcreate_external(file, target, to, job->path, H5P_DEFAULT, H5P_DEFAULT)
                        : H5Lcreate_soft(target, to, job->path, H5P_DEFAULT, H5P_DEFAULT)) >= 0 ||
           fail_h5("cannot copy the link %s", job->path);
}

bool rewrite(struct h5 *from, struct h5 *to, bool compress, const bsb_observer *observer)
{
    POOL_AUTO struct walk *walk = walk_new(NULL);
    struct rewrite job = {from, to, observer, .buffer = walk ? pool_raw(walk, STEP_BYTES, 1) : NULL,
                          .compresses = compress};
    bool ok = job.buffer != NULL;
    while (ok && walk_waiting(walk)) {
        struct node node;
        ok = walk_next(walk, from->id, &node);
        job.path = node.path;
        if (ok && free_space_has_path(node.path))
            continue;
        ok = ok && advance(&job, 0) &&
             (node.link == H5L_TYPE_HARD && !node.first ? copy_object(&job, &node)
                                                        : copy_link(&job, &node));
    }
    return ok;
}
