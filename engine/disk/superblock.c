#include "disk/superblock.h"

#include "base/error.h"
#include "base/hash.h"
#include "disk/io.h"

#include <string.h>

/* Added to the version, which is 3 at most. */
enum { RETIRED = 0x80, MAX_VERSION = 3 };

static const char signature[SIGNATURE_BYTES] = "\x89HDF\r\n\x1a\n";
static const char network[] = "the network file";

bool superblock_load(int fd, struct superblock *superblock)
{
    for (uint64_t at = 0;; at = at ? at * 2 : 512) {
        if (!io_read(fd, at, SUPERBLOCK_BYTES, superblock->bytes, network) ||
            !stamp_take(fd, &superblock->stamp))
            return false;
        superblock->offset = at;
        superblock->stamp.superblock = hash_bytes(0, superblock->bytes, SUPERBLOCK_BYTES);
        if (memcmp(superblock->bytes, signature, sizeof signature) == 0)
            return true;
        if (at >= superblock->stamp.size)
            return at ? fail(BSB_ENOTHDF5, "not an HDF5 file")
                      : fail(BSB_EEMPTY, "the file is empty");
    }
}

/* Versions 0 and 1 end in the root group's symbol table entry. HDF5 skips the four bytes that align
 * its scratch pad. Later versions have no such gap, and a checksum. */
size_t superblock_counter_offset(const unsigned char *fields)
{
    enum { VERSION = 0, SIZE_OF_OFFSETS = 5, SIZE_OF_LENGTHS = 6 };
    if (fields[VERSION] > 1 || fields[SIZE_OF_OFFSETS] != 8 || fields[SIZE_OF_LENGTHS] != 8)
        return 0;
    return fields[VERSION] == 0 ? 76 : 80;
}

bool superblock_verify(int fd, const struct superblock *superblock, bool by_times)
{
    unsigned char bytes[SUPERBLOCK_BYTES];
    const struct stamp *then = &superblock->stamp;
    struct stamp now = *then;
    if (!io_read(fd, superblock->offset, sizeof bytes, bytes, network))
        return false;
    superblock_unmark(superblock, superblock->offset, sizeof bytes, bytes);
    if (by_times && !superblock_counter_offset(bytes + SIGNATURE_BYTES) && !stamp_take(fd, &now))
        return false;
    return (memcmp(bytes, superblock->bytes, sizeof bytes) == 0 && now.size == then->size &&
            now.mtime_ns == then->mtime_ns) ||
           fail(BSB_EBUSY, "busy: another program changed the file while it was open; try again");
}

bool superblock_retire(int fd, uint64_t offset)
{
    static const char old[] = "the file that it has replaced";
    unsigned char version;
    if (!io_read(fd, offset + SIGNATURE_BYTES, 1, &version, old))
        return false;
    version |= RETIRED;
    return io_write(fd, offset + SIGNATURE_BYTES, 1, &version, old);
}

void superblock_unmark(const struct superblock *superblock, uint64_t offset, size_t size,
                       void *bytes)
{
    unsigned char version = superblock->bytes[SIGNATURE_BYTES];
    uint64_t at = superblock->offset + SIGNATURE_BYTES - offset;
    unsigned char *found = bytes;
    if (at < size && found[at] == (version | RETIRED))
        found[at] = version;
}

void superblock_unmark_loaded(struct superblock *superblock, int fd, const char *path)
{
    unsigned char *version = &superblock->bytes[SIGNATURE_BYTES];
    if (*version >= RETIRED && *version <= RETIRED + MAX_VERSION && !io_has_name(fd, path))
        *version -= RETIRED;
}
