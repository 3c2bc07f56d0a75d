#include "h5/file.h"

#include "base/pool.h"
#include "base/util.h"
#include "disk/journal.h"
#include "h5/header.h"
#include "h5/patch.h"
#include "h5/spare.h"
#include "h5/table_gzip.h"

static bool cut_tail(struct h5 *h5)
{
    struct pager *pager = h5->device.pager;
    if (h5->device.end >= pager->size)
        return true;
    pager->size = pager->old_end = h5->device.end;
    return pager_resize(pager, pager->size);
}

static bool clean_up(struct h5 *h5)
{
    return cut_tail(h5) && (!journal_is_left(h5->device.pager->path) || spare_erase(h5));
}

bool h5_open(struct h5 *h5, struct pager *pager, enum access access)
{
    *h5 = (struct h5){.writable = access != ACCESS_READ,
                      .unchanged = access != ACCESS_CREATE,
                      .device.pager = pager};
    h5->id = device_open(&h5->device, access);
    if (h5->id < 0)
        return false;
    if (access != ACCESS_WRITE || clean_up(h5))
        return true;
    device_close(&h5->device, h5->id);
    h5->id = H5I_INVALID_HID;
    return false;
}

void h5_open_later(struct h5 *h5, struct pager *pager)
{
    *h5 = (struct h5){.unchanged = true, .device.pager = pager};
}

void h5_note_usual(struct h5 *h5, uint64_t end)
{
    if (h5->id)
        return;
    h5->usual = USUAL_YES;
    h5->device.end = end;
}

hid_t h5_file(struct h5 *h5)
{
    struct pager *pager = h5->device.pager;
    if (!h5->id && (h5->id = device_open(&h5->device, ACCESS_READ)) < 0 &&
        pager->failure.status == BSB_OK)
        pager->failure = *error_current();
    return h5->id;
}

bool h5_create_like(struct h5 *h5, struct pager *pager, struct h5 *model)
{
    HID_AUTO hid_t old = H5Fget_create_plist(h5_file(model));
    HID_AUTO hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    size_t address_bytes;
    size_t length_bytes;
    if (H5Pget_sizes(old, &address_bytes, &length_bytes) < 0 ||
        H5Pset_sizes(creation, address_bytes, length_bytes) < 0)
        return fail_h5("cannot set up HDF5");
    *h5 = (struct h5){.writable = true, .device = {.creation = creation, .pager = pager}};
    if ((h5->id = device_open(&h5->device, ACCESS_CREATE)) < 0)
        return false;
    if (H5Fset_libver_bounds(h5->id, H5F_LIBVER_V18, H5F_LIBVER_LATEST) >= 0)
        return true;
    h5_error("cannot set up HDF5");
    device_close(&h5->device, h5->id);
    return false;
}

void h5_close_tables(struct h5 *h5)
{
    bands_free(h5->bands);
    h5->bands = NULL;
    for (size_t i = 0; i < OPEN_TABLES; i++) {
        h5_cleanup(&h5->open[i].id);
        h5->open[i].id = 0;
        h5->open[i].table = NULL;
    }
}

/* Freed space would be forgotten, and patches count on the heaps as HDF5 has them. */
bool h5_reopen(struct h5 *h5)
{
    struct device *device = &h5->device;
    h5_close_tables(h5);
    if (!device->touched || h5->freed_space || h5->keeps_spare || h5->patches ||
        !header_suits_file(h5) || H5Fget_obj_count(h5->id, H5F_OBJ_ALL | H5F_OBJ_LOCAL) != 1)
        return true;
    bool closed = device_close(device, h5->id);
    device->pager->size = max_u64(device->pager->size, device->end);
    h5->id = closed ? device_open(device, ACCESS_WRITE) : H5I_INVALID_HID;
    return h5->id >= 0;
}

bool h5_close(struct h5 *h5)
{
    h5_close_tables(h5);
    h5_cleanup(&h5->tiled_list);
    h5->tiled_list = 0;
    pool_free(h5->peeked);
    h5->peeked = NULL;
    bool ok = device_close(&h5->device, h5->id);
    h5->id = H5I_INVALID_HID;
    if (h5->writable)
        h5->device.pager->size = h5->device.end;
    return ok && patches_apply(h5);
}

bool h5_close_to_commit(struct h5 *h5)
{
    bool kept = spare_keep(h5);
    return h5_close(h5) && kept;
}
