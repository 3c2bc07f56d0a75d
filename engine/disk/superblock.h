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

/* Marks the version of a superblock, so that HDF5 refuses the file. See lock/retire.h. */
bool superblock_retire(int fd, uint64_t offset);
/* Takes that mark out of bytes that were read from the file at `offset`. */
void superblock_unmark(const struct superblock *superblock, uint64_t offset, size_t size,
                       void *bytes);
/* The same for the superblock itself, unless the file still has its name, and so is damaged. */
void superblock_unmark_loaded(struct superblock *superblock, int fd, const char *path);
