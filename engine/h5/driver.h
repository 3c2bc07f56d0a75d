/* An HDF5 virtual file driver over a pager. HDF5 never sees a descriptor, a lock or a failed write.
 * The driver opens nothing else either, so external links and virtual datasets lead nowhere. */
#pragma once

#include "disk/pager.h"
#include "h5/library.h"

struct device {
    hid_t creation; /* the list with which a new file is made, or 0 */
    struct pager *pager;
    bool writes;               /* HDF5 tidies some headers as it reads them, which a reader drops */
    bool has_usual_superblock; /* the oldest, at the very start, with addresses of 8 bytes */
    uint64_t end;              /* of the space that HDF5 has allocated */
    /* A transfer to or from `probe` moves no bytes, and only notes where they would be. */
    char probe;
    uint64_t probed_address, probed_size;
    /* The set of the addresses of all metadata and heaps of text that HDF5 has moved, if the file
     * was opened for writing. */
    struct map *touched;
    struct H5FD_t *file;
};

enum access { ACCESS_READ, ACCESS_WRITE, ACCESS_CREATE };

/* The device must stay where it is until device_close. */
hid_t device_open(struct device *device, enum access access);
bool device_close(struct device *device, hid_t file);

/* Whether HDF5 keeps the free space of metadata and of data together. */
bool device_has_one_free_list(const struct device *device);

/* Where the HDF5 chunk with this corner lies, with the size 0 if it was never written. This is a
 * shortcut: see shortcuts.h. */
struct range device_probe_chunk(struct device *device, hid_t dataset, const hsize_t *corner);

/* For work that comes back to the same hundreds of objects again and again. */
void device_widen_cache(hid_t file);
