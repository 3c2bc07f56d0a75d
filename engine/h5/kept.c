/* To HDF5, the scopes that share a kept file are one, with a flush at each commit.
 *
 * 1. What HDF5 has once read or written, it may still have in its cache. So the device's record of
 *    that goes from scope to scope, and the shortcuts stay away from all of it.
 * 2. The file is closed once that has cost a shortcut, or would cost a patch.
 * 3. It is closed once a link is removed, as spare.c counts on HDF5 to forget the freed space.
 * 4. HDF5 tidies some headers as it reads them. A reader drops such a write, and closes the file.
 * 5. It is closed once HDF5 has failed, as damage can leave its cache in disorder. */
#include "h5/kept.h"

#include "h5/header.h"
#include "h5/patch.h"

/* A flush looks at all that is in the cache. */
enum { MAX_TOUCHED = 256 };
/* Where a superblock that suits the shortcuts says how long the file is. */
enum { END_ADDRESS_AT = 40 };

static bool is_worth_keeping(struct h5 *h5)
{
    const struct device *device = &h5->device;
    return device->touched && map_count(device->touched) <= MAX_TOUCHED && !h5->freed_space &&
           !h5->missed_shortcut && !device->dropped_write &&
           device->earlier_errors == h5_error_count() && device->pager->failure.status == BSB_OK &&
           header_suits_file(h5);
}

/* HDF5 stores the file's end only if it has moved that itself, or as it closes. */
static bool finish_writing(struct h5 *h5)
{
    struct device *device = &h5->device;
    pager_write(device->pager, END_ADDRESS_AT, sizeof device->end, &device->end);
    device->pager->size = device->end;
    return patches_apply(h5);
}

bool h5_keep(struct h5 *h5, struct kept_file *kept)
{
    h5_close_tables(h5);
    if (!is_worth_keeping(h5))
        return h5_close(h5);
    bool ok =
        !h5->writable || H5Fflush(h5->id, H5F_SCOPE_LOCAL) >= 0 || fail_h5("HDF5 cannot flush it");
    if (!ok || patches_meet_cache(h5))
        return h5_close(h5) && ok;
    ok = !h5->writable || finish_writing(h5);
    kept->id = h5->id;
    device_move(&kept->device, &h5->device, NULL, false);
    h5->id = 0;
    h5->writable = false;
    return h5_close(h5) && ok;
}

bool h5_take_kept(struct h5 *h5, struct kept_file *kept, struct pager *pager, bool writable)
{
    if (!kept->device.file) {
        kept_file_close(kept);
        return false;
    }
    *h5 = (struct h5){.id = kept->id, .writable = writable, .unchanged = true, .usual = USUAL_YES};
    device_move(&h5->device, &kept->device, pager, writable);
    return true;
}

/* HDF5 closes its files itself when it shuts down with MPI, and must not be started again then. */
void kept_file_close(struct kept_file *kept)
{
    if (!kept->device.file) {
        device_close(&kept->device, 0);
        return;
    }
    struct error before = *error_current();
    h5_enter();
    device_close(&kept->device, kept->id);
    h5_leave();
    *error_current() = before;
}
