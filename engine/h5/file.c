#include "h5/file.h"

#include "base/util.h"
#include "disk/journal.h"
#include "h5/free_space.h"
#include "h5/patch.h"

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
    return cut_tail(h5) && (!journal_is_left(h5->device.pager->path) || free_space_erase(h5));
}

static bool open_device(struct h5 *h5, enum access access)
{
    h5->id = device_open(&h5->device, access);
    if (h5->id >= 0)
        h5_move_to(h5, access == ACCESS_READ ? FILE_READING : FILE_GROWING);
    return h5->id >= 0;
}

static bool close_device(struct h5 *h5)
{
    bool ok = device_close(&h5->device, h5->id);
    h5->id = H5I_INVALID_HID;
    h5_move_to(h5, FILE_CLOSED);
    return ok;
}

bool h5_open(struct h5 *h5, struct pager *pager, enum access access)
{
    *h5 = (struct h5){.device.pager = pager};
    if (!open_device(h5, access))
        return false;
    if (access != ACCESS_WRITE || clean_up(h5))
        return true;
    close_device(h5);
    return false;
}

void h5_open_later(struct h5 *h5, struct pager *pager)
{
    *h5 = (struct h5){.device.pager = pager};
    h5_move_to(h5, FILE_DEFERRED);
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
    *h5 = (struct h5){.device = {.creation = creation, .pager = pager}};
    if (!open_device(h5, ACCESS_CREATE))
        return false;
    if (H5Fset_libver_bounds(h5->id, H5F_LIBVER_V18, H5F_LIBVER_LATEST) >= 0)
        return true;
    h5_error("cannot set up HDF5");
    close_device(h5);
    return false;
}

/* Freed space would be forgotten, and patches count on the heaps as HDF5 has them. */
bool h5_reopen(struct h5 *h5)
{
    struct device *device = &h5->device;
    h5_close_objects(h5);
    bool is_safe = h5->state == FILE_GROWING && !h5->patches &&
                   H5Fget_obj_count(h5->id, H5F_OBJ_ALL | H5F_OBJ_LOCAL) == 1;
    if (!is_safe || !h5_suits_shortcuts(h5))
        return true;
    bool closed = device_close(device, h5->id);
    device->pager->size = max_u64(device->pager->size, device->end);
    h5->id = closed ? device_open(device, ACCESS_WRITE) : H5I_INVALID_HID;
    return h5->id >= 0;
}

bool h5_close(struct h5 *h5)
{
    bool was_writable = h5_is_writable(h5);
    h5_close_objects(h5);
    h5_cleanup(&h5->tiled_list);
    h5->tiled_list = 0;
    bool ok = close_device(h5);
    if (was_writable)
        h5->device.pager->size = h5->device.end;
    return ok && patches_apply(h5);
}

bool h5_close_to_commit(struct h5 *h5)
{
    bool kept = free_space_keep(h5);
    return h5_close(h5) && kept;
}
