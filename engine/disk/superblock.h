/* The first bytes of an HDF5 file, which tell whether somebody has committed to it. */
#pragma once

#include "disk/stamp.h"

enum { SIGNATURE_BYTES = 8, SUPERBLOCK_BYTES = 96 };

struct superblock {
    uint64_t offset;
    unsigned char bytes[SUPERBLOCK_BYTES];
    struct stamp stamp; /* taken after the bytes, so the file is as long as they say */
};

/* Fails with BSB_EEMPTY, or with BSB_ENOTHDF5 if there is no superblock. */
bool superblock_load(int fd, struct superblock *superblock);

/* Fails with BSB_EBUSY if the file has other bytes there now. With `by_times`, a superblock that
 * has no commit counter is also judged by the file's size and times. */
bool superblock_verify(int fd, const struct superblock *superblock, bool by_times);

/* Where the 32-bit commit counter is, from the signature on, or 0 if there is no room for it.
 * `fields` are the 16 bytes after the signature. */
size_t superblock_counter_offset(const unsigned char *fields);
