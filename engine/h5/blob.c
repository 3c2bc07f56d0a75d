#include "h5/blob.h"

#include "base/pool.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/patch.h"
#include "h5/table.h"

static bool load_variable(void *owner, hid_t dataset, struct blob *blob)
{
    bsb_names strings;
    if (!strings_read(owner, dataset, &strings)) {
        error_set(error_current()->status, "%s: %s", h5_path(dataset), error_current()->message);
        return dataset_blame_filter(dataset);
    }
    *blob = (struct blob){.size = strlen(strings.names[0]), .bytes = strings.names[0]};
    return true;
}

bool blob_describe(void *owner, struct h5 *h5, hid_t dataset, struct blob *blob)
{
    HID_AUTO hid_t type = H5Dget_type(dataset);
    HID_AUTO hid_t creation = H5Dget_create_plist(dataset);
    *blob = (struct blob){.size = H5Tget_size(type), .address = H5Dget_offset(dataset)};
    if (!dataset_check_storage(h5, h5_path(dataset), dataset, creation, blob->size, 1))
        return false;
    HID_AUTO hid_t space = H5Dget_space(dataset);
    H5T_class_t class = H5Tget_class(type);
    if ((class != H5T_STRING && class != H5T_OPAQUE) || H5Sget_simple_extent_npoints(space) != 1)
        return fail(BSB_ECORRUPT, "%s is not a single string", h5_path(dataset));
    if (H5Tis_variable_str(type) > 0)
        return load_variable(owner, dataset, blob);
    if (blob->address <= h5->device.end && blob->size <= h5->device.end - blob->address)
        return true;
    char *bytes = pool_raw(owner, blob->size, 1);
    blob->bytes = bytes;
    return bytes && (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes) >= 0 ||
                     dataset_fail_transfer(dataset, false));
}

bool blob_read(struct h5 *h5, const struct blob *blob, uint64_t offset, size_t size, void *bytes)
{
    if (blob->bytes) {
        memcpy(bytes, blob->bytes + offset, size);
        return true;
    }
    uint64_t address = blob->address + offset;
    if (!h5_is_writable(h5))
        h5_pause();
    bool ok = pager_read(h5->device.pager, address, size, bytes);
    if (!h5_is_writable(h5))
        h5_resume();
    return ok;
}

hid_t blob_create(struct h5 *h5, const char *path, uint64_t size, struct blob *blob)
{
    HID_AUTO hid_t type = H5Tcopy(H5T_C_S1);
    HID_AUTO hid_t space = H5Screate(H5S_SCALAR);
    HID_AUTO hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Pset_obj_track_times(creation, false);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t dataset = H5Dcreate2(h5_file(h5), path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (dataset < 0)
        h5_error("cannot create %s", path);
    else
        *blob = (struct blob){.size = size, .address = H5Dget_offset(dataset)};
    return dataset;
}

bool blob_erase(struct h5 *h5, const char *path)
{
    if (!link_is_only(h5_file(h5), path))
        return true;
    POOL_AUTO void *owner = pool_raw(NULL, 0, 1);
    if (!owner)
        return false;
    HID_AUTO hid_t dataset = H5Oopen(h5_file(h5), path, H5P_DEFAULT);
    struct blob blob;
    if (H5Iget_type(dataset) != H5I_DATASET)
        return pager_is_sound(h5->device.pager);
    /* What a damaged one points to may be another's. */
    if (!blob_describe(owner, h5, dataset, &blob))
        return error_current()->status != BSB_ENOMEM && pager_is_sound(h5->device.pager);
    return blob.bytes ? patch_blank(h5, dataset)
                      : pager_erase(h5->device.pager, (struct range){blob.address, blob.size});
}
