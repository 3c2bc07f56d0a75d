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

/* Fails with BSB_EBUSY if the file has other bytes there now. With `uncached` it reads as
 * io_read_uncached does. */
bool superblock_verify(int fd, const struct superblock *superblock, bool uncached);
/* The same for a reader, who also goes by size and time where there is no room for a commit mark.
 */
bool superblock_watch(int fd, const struct superblock *superblock, bool uncached);

/* Whether HDF5 has the file open for writing, or had when its program was killed. */
bool superblock_is_in_use(const struct superblock *superblock);

/* Gives the bytes of a superblock a commit mark that is random and not 0, if they have room. */
bool superblock_set_commit_mark(unsigned char *bytes);

/* Marks the version of a superblock, so that HDF5 refuses the file. See lock/retire.h. */
bool superblock_retire(int fd, uint64_t offset);
/* Takes that mark out of bytes that were read from the file at `offset`. */
void superblock_unmark(const struct superblock *superblock, uint64_t offset, size_t size,
                       void *bytes);
/* The same for the superblock itself, unless the file still has its name, and so is damaged. */
void superblock_unmark_loaded(struct superblock *superblock, int fd, const char *path);
