/* The HDF5 library as a whole: the mutex that surrounds it, its errors and its identifiers. */
#pragma once

#include "base/error.h"

#include <hdf5.h>

enum { CHUNK_CACHE_SLOTS = 521 }; /* a prime, as HDF5 advises */

/* Everything in h5/ runs between these two. The mutex is not recursive. */
void h5_enter(void);
void h5_leave(void);

/* Lets other threads in while this one copies bytes or runs the program's code. */
void h5_pause(void);
void h5_resume(void);

/* Tells bsb_hdf5_step that the work goes on. Closing an identifier and pausing do so too. */
void h5_step(void);

/* Records BSB_ECORRUPT and appends HDF5's own cause, so it must follow the failed HDF5 call. */
void h5_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define fail_h5(...) (h5_error(__VA_ARGS__), error_false())
/* The same for an object that did not open. It is BSB_EVERSION if its header is sound, and has a
 * message of a later version than this HDF5 knows. */
void h5_open_error(hid_t parent, const char *path);
#define fail_open(parent, path) (h5_open_error(parent, path), error_false())
bool h5_error_is_later_format(void);

/* Whether the current error is of one object that cannot be read, which leaves the others of use.
 */
static inline bool h5_error_is_unreadable(void)
{
    return error_current()->status == BSB_ECORRUPT || h5_error_is_later_format();
}

/* For the driver: the current error is why the HDF5 call in progress is about to fail. */
void h5_blame_current_error(void);

/* The path of an open object, valid until the next call. It keeps HDF5's error. */
const char *h5_path(hid_t object);

void h5_cleanup(const hid_t *id);
#define HID_AUTO __attribute__((cleanup(h5_cleanup)))

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info2_t h5_object_info;
#define h5_get_info H5Oget_info_by_name3
#define h5_reclaim H5Treclaim

static inline haddr_t h5_token_address(hid_t file, H5O_token_t token)
{
    haddr_t address = HADDR_UNDEF;
    H5VLnative_token_to_addr(file, token, &address);
    return address;
}

#define h5_link_address(file, info) h5_token_address(file, (info)->u.token)
#define h5_object_address(file, info) h5_token_address(file, (info)->token)

static inline hid_t h5_open_at(hid_t file, haddr_t address)
{
    H5O_token_t token;
    return H5VLnative_addr_to_token(file, address, &token) < 0 ? H5I_INVALID_HID
                                                               : H5Oopen_by_token(file, token);
}
#else
typedef H5O_info_t h5_object_info;
#define h5_get_info H5Oget_info_by_name2
#define h5_reclaim H5Dvlen_reclaim
#define h5_link_address(file, info) ((info)->u.address)
#define h5_object_address(file, info) ((info)->addr)
#define h5_open_at H5Oopen_by_addr
#endif
