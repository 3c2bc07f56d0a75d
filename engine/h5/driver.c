#include "h5/driver.h"

#include "base/pool.h"
#include "header/global_heap.h"

#include <string.h>

enum {
    METADATA_CACHE_BYTES = 256 << 10,
    WIDE_METADATA_CACHE_BYTES = 4 << 20,
    MAX_METADATA_CACHE_BYTES = 32 << 20,
};

struct driver_file {
    H5FD_t base;
    struct device *device; /* NULL once it is closed, should HDF5 still hold on to the file */
};

static hid_t create_list, open_list;
static struct device *opening;

static struct device *device_of(const H5FD_t *file)
{
    return ((const struct driver_file *)file)->device;
}

static herr_t on_terminate(void)
{
    open_list = 0;
    return 0;
}

static H5FD_t *on_open(const char *name, unsigned flags, hid_t list, haddr_t max_address)
{
    if (!opening) {
        error_set(BSB_ECORRUPT, "it links to another file, which is never followed");
        h5_blame_current_error();
        return NULL;
    }
    struct driver_file *file = H5allocate_memory(sizeof *file, true);
    if (file) {
        file->device = opening;
        opening->file = &file->base;
    }
    return (H5FD_t *)file;
}

static herr_t on_close(H5FD_t *file)
{
    if (device_of(file))
        device_of(file)->file = NULL;
    return H5free_memory(file);
}

/* No accumulator and no sieve: they would keep copies of bytes that go straight to the pager. */
static herr_t on_query(const H5FD_t *file, unsigned long *features)
{
    *features = 0;
    return 0;
}

/* A later superblock can come with free lists that are stored, in the default driver's two kinds.
 */
bool device_has_one_free_list(const struct device *device)
{
    return device->pager->superblock.bytes[SIGNATURE_BYTES] <= 1;
}

/* With one list, a removed dataset's header and bytes become one free section. */
static herr_t on_get_type_map(const H5FD_t *file, H5FD_mem_t *map)
{
    static const H5FD_mem_t one[] = H5FD_FLMAP_SINGLE;
    static const H5FD_mem_t two[] = H5FD_FLMAP_DICHOTOMY;
    memcpy(map, device_has_one_free_list(device_of(file)) ? one : two, sizeof one);
    return 0;
}

static haddr_t on_get_eoa(const H5FD_t *file, H5FD_mem_t type)
{
    return device_of(file) ? device_of(file)->end : HADDR_UNDEF;
}

static herr_t on_set_eoa(H5FD_t *file, H5FD_mem_t type, haddr_t address)
{
    if (device_of(file))
        device_of(file)->end = address;
    return 0;
}

static haddr_t on_get_eof(const H5FD_t *file, H5FD_mem_t type)
{
    const struct device *device = device_of(file);
    return device ? device->pager->size : on_get_eoa(file, type);
}

static bool is_probe(struct device *device, haddr_t address, size_t size, const void *bytes)
{
    if (bytes != &device->probe)
        return false;
    device->probed_address = address;
    device->probed_size = size;
    return true;
}

/* HDF5 passes a heap of text off as rows. */
static void note_touch(struct device *device, H5FD_mem_t type, uint64_t address, size_t size,
                       const void *bytes)
{
    if (device->touched && (type != H5FD_MEM_DRAW || heap_begins(bytes, size)) &&
        !map_require(device->touched, &address, sizeof address))
        device->pager->failure = *error_current();
}

static herr_t on_read(H5FD_t *file, H5FD_mem_t type, hid_t list, haddr_t address, size_t size,
                      void *bytes)
{
    struct device *device = device_of(file);
    if (!device)
        return -1;
    if (is_probe(device, address, size, bytes))
        return 0;
    bool was_read = pager_read(device->pager, address, size, bytes);
    note_touch(device, type, address, was_read ? size : 0, bytes);
    if (was_read && heap_check(device->pager, address, size, bytes))
        return 0;
    /* Some callers take a failure for an absent object, so the pager has to remember this one. */
    if (device->pager->failure.status == BSB_OK &&
        (!was_read || error_current()->status != BSB_ECORRUPT))
        device->pager->failure = *error_current();
    h5_blame_current_error();
    return -1;
}

static herr_t on_write(H5FD_t *file, H5FD_mem_t type, hid_t list, haddr_t address, size_t size,
                       const void *bytes)
{
    struct device *device = device_of(file);
    h5_step();
    if (!device || is_probe(device, address, size, bytes))
        return 0;
    if (device->writes) {
        note_touch(device, type, address, size, bytes);
        pager_write(device->pager, address, size, bytes);
    }
    return 0;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 509, /* 256 to 511 are for drivers that are not registered with The HDF Group */
#endif
    .name = "bsbstore",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .terminate = on_terminate,
    .open = on_open,
    .close = on_close,
    .query = on_query,
    .get_type_map = on_get_type_map,
    .get_eoa = on_get_eoa,
    .set_eoa = on_set_eoa,
    .get_eof = on_get_eof,
    .read = on_read,
    .write = on_write,
};

/* The cache counts bytes on disk, and takes many times that in memory, which is slow to touch for
 * the first time. So it grows only for a single large entry, such as the names of a large group. */
static bool fix_metadata_cache(hid_t list)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(list, &cache) < 0)
        return false;
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = METADATA_CACHE_BYTES;
    cache.max_size = MAX_METADATA_CACHE_BYTES;
    cache.incr_mode = H5C_incr__off;
    cache.flash_incr_mode = H5C_flash_incr__add_space;
    cache.decr_mode = H5C_decr__off;
    return H5Pset_mdc_config(list, &cache) >= 0;
}

/* As HDF5 1 has it. HDF5 2 would keep eight times as much of each open dataset that streams by. */
static bool fix_chunk_cache(hid_t list)
{
    return H5Pset_cache(list, 0, CHUNK_CACHE_SLOTS, 1 << 20, 0.75) >= 0;
}

/* A new file gets the oldest superblock, which has no "open for writing" flag that a killed writer
 * would leave set. New objects get the format of HDF5 1.8, whose groups are smaller, and whose
 * attributes have an index. */
static bool register_driver(void)
{
    if (open_list)
        return true;
    create_list = H5Pcreate(H5P_FILE_ACCESS);
    bool ok = H5Pset_driver(create_list, H5FDregister(&driver), NULL) >= 0 &&
              H5Pset_libver_bounds(create_list, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110) >= 0 &&
              fix_metadata_cache(create_list) && fix_chunk_cache(create_list);
    hid_t list = ok ? H5Pcopy(create_list) : H5I_INVALID_HID;
    if (list < 0 || H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_V110) < 0)
        return fail_h5("cannot set up HDF5");
    open_list = list;
    return true;
}

static bool has_usual_superblock(const struct pager *pager)
{
    static const char usual[] = "\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08";
    char found[sizeof usual - 1];
    return pager_read(pager, 0, sizeof found, found) && memcmp(found, usual, sizeof found) == 0;
}

hid_t device_open(struct device *device, enum access access)
{
    if (!register_driver() || (access == ACCESS_WRITE && !(device->touched = map_new(NULL, 1))))
        return H5I_INVALID_HID;
    device->writes = access != ACCESS_READ;
    const char *path = device->pager->path;
    opening = device;
    hid_t file =
        access == ACCESS_CREATE
            ? H5Fcreate(path, H5F_ACC_TRUNC, device->creation, create_list)
            : H5Fopen(path, access == ACCESS_READ ? H5F_ACC_RDONLY : H5F_ACC_RDWR, open_list);
    opening = NULL;
    if (file >= 0) {
        device->has_usual_superblock =
            access != ACCESS_CREATE && has_usual_superblock(device->pager);
        return file;
    }
    h5_error("HDF5 cannot open it");
    if (error_current()->status == BSB_ETRUNCATED)
        error_set(BSB_ETRUNCATED, "truncated: its %ju bytes are fewer than its header says",
                  (uintmax_t)device->pager->size);
    device_close(device, file);
    return H5I_INVALID_HID;
}

struct range device_probe_chunk(struct device *device, hid_t dataset, const hsize_t *corner)
{
    uint32_t skipped_filters = 0;
    device->probed_size = 0;
#if H5_VERSION_GE(2, 0, 0)
    H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &skipped_filters, &device->probe,
                   &(size_t){SIZE_MAX});
#else
    H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped_filters, &device->probe);
#endif
    return (struct range){device->probed_address, device->probed_size};
}

void device_widen_cache(hid_t file)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Fget_mdc_config(file, &cache) < 0 || cache.min_size >= WIDE_METADATA_CACHE_BYTES)
        return;
    cache.set_initial_size = false;
    cache.min_size = WIDE_METADATA_CACHE_BYTES;
    H5Fset_mdc_config(file, &cache);
}

bool device_close(struct device *device, hid_t file)
{
    bool ok = file <= 0 || H5Fclose(file) >= 0 || fail_h5("HDF5 cannot close it");
    if (device->file)
        ((struct driver_file *)device->file)->device = NULL;
    device->file = NULL;
    pool_free(device->touched);
    device->touched = NULL;
    return ok;
}
