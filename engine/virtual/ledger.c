#include "virtual/ledger.h"

#include "base/pool.h"
#include "base/util.h"

#include <string.h>

struct ledger_file {
    H5FD_t base;
    struct ledger *ledger;
};

/* The HDF5 mutex guards both. */
static hid_t driver_id;
static struct ledger *opening;

static struct ledger *ledger_of(const H5FD_t *file)
{
    return ((const struct ledger_file *)file)->ledger;
}

void entry_overlay(const struct entry *entry, uint64_t address, uint64_t size, char *bytes)
{
    uint64_t start = max_u64(address, entry->address);
    uint64_t end = min_u64(address + size, entry->address + entry->size);
    if (start < end)
        memcpy(bytes + (start - address), entry->bytes + (start - entry->address), end - start);
}

static herr_t on_terminate(void)
{
    driver_id = 0;
    return 0;
}

static H5FD_t *on_open(const char *name, unsigned flags, hid_t list, haddr_t max_address)
{
    struct ledger_file *file = H5allocate_memory(sizeof *file, true);
    if (file)
        file->ledger = opening;
    return (H5FD_t *)file;
}

static herr_t on_close(H5FD_t *file)
{
    return H5free_memory(file);
}

static herr_t on_query(const H5FD_t *file, unsigned long *features)
{
    *features = H5FD_FEAT_AGGREGATE_METADATA;
    return 0;
}

static haddr_t on_get_end(const H5FD_t *file, H5FD_mem_t type)
{
    return ledger_of(file)->end;
}

static herr_t on_set_end(H5FD_t *file, H5FD_mem_t type, haddr_t address)
{
    ledger_of(file)->end = address;
    return 0;
}

/* HDF5 reads only what has not fitted its cache, which is seldom. */
static herr_t on_read(H5FD_t *file, H5FD_mem_t type, hid_t list, haddr_t address, size_t size,
                      void *bytes)
{
    const struct ledger *ledger = ledger_of(file);
    memset(bytes, 0, size);
    for (size_t i = 0; i < ledger->count; i++)
        entry_overlay(&ledger->entries[i], address, size, bytes);
    return 0;
}

static herr_t on_write(H5FD_t *file, H5FD_mem_t type, hid_t list, haddr_t address, size_t size,
                       const void *bytes)
{
    struct ledger *ledger = ledger_of(file);
    const char *copy = pool_copy(ledger, bytes, size, 1);
    /* HDF5 cannot close a file whose writes fail, so the failure waits for whoever closes it. */
    if (copy && pool_reserve(ledger, &ledger->entries, ledger->count + 1, sizeof(struct entry)))
        ledger->entries[ledger->count++] = (struct entry){address, size, copy};
    else
        ledger->is_incomplete = true;
    return 0;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 510, /* beside that of h5/driver.c */
#endif
    .name = "bsbstore_ledger",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .terminate = on_terminate,
    .open = on_open,
    .close = on_close,
    .query = on_query,
    .get_eoa = on_get_end,
    .set_eoa = on_set_end,
    .get_eof = on_get_end,
    .read = on_read,
    .write = on_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t ledger_create(struct ledger *ledger, hid_t creation, hid_t access)
{
    if (driver_id <= 0)
        driver_id = H5FDregister(&driver);
    opening = ledger;
    hid_t file = H5Pset_driver(access, driver_id, NULL) < 0
                     ? H5I_INVALID_HID
                     : H5Fcreate("virtual", H5F_ACC_TRUNC, creation, access);
    opening = NULL;
    if (file < 0)
        h5_error("cannot begin a virtual file");
    return file;
}
