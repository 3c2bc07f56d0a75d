#include "disk/superblock.h"

#include "base/error.h"
#include "base/hash.h"
#include "disk/io.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Added to the version, which is 3 at most. */
enum { RETIRED = 0x80, MAX_VERSION = 3 };

static const char signature[SIGNATURE_BYTES] = "\x89HDF\r\n\x1a\n";
static const char network[] = "the network file";

/* Versions 0 and 1 end in the root group's symbol table entry. HDF5 does not read the four bytes
 * that align its scratch pad, and writes zeros there. Later versions have no such gap, and a
 * checksum. For those this is 0. */
static size_t commit_mark_offset(const unsigned char *bytes)
{
    enum { VERSION = 8, SIZE_OF_OFFSETS = 13, SIZE_OF_LENGTHS = 14 };
    if (bytes[VERSION] > 1 || bytes[SIZE_OF_OFFSETS] != 8 || bytes[SIZE_OF_LENGTHS] != 8)
        return 0;
    return bytes[VERSION] == 0 ? 76 : 80;
}

static uint32_t commit_mark_of(const unsigned char *bytes)
{
    uint32_t mark = 0;
    size_t at = commit_mark_offset(bytes);
    if (at)
        memcpy(&mark, bytes + at, sizeof mark);
    return mark;
}

bool superblock_is_in_use(const struct superblock *superblock)
{
    enum { EARLY_FLAGS = 20, LATER_FLAGS = 11, WRITE_ACCESS = 1 };
    const unsigned char *bytes = superblock->bytes;
    return bytes[bytes[SIGNATURE_BYTES] <= 1 ? EARLY_FLAGS : LATER_FLAGS] & WRITE_ACCESS;
}

/* Not a counter, which would start again from the zero that HDF5 writes, and repeat itself. */
bool superblock_set_commit_mark(unsigned char *bytes)
{
    size_t at = commit_mark_offset(bytes);
    if (!at)
        return true;
    do {
        if (getentropy(bytes + at, sizeof(uint32_t)) != 0)
            return fail_errno(errno, "cannot make a commit mark");
    } while (!commit_mark_of(bytes));
    return true;
}

bool superblock_load(int fd, struct superblock *superblock)
{
    for (uint64_t at = 0;; at = at ? at * 2 : 512) {
        if (!io_read(fd, at, SUPERBLOCK_BYTES, superblock->bytes, network) ||
            !stamp_take(fd, &superblock->stamp))
            return false;
        superblock->offset = at;
        superblock->stamp.superblock = hash_bytes(0, superblock->bytes, SUPERBLOCK_BYTES);
        superblock->stamp.commit_mark = commit_mark_of(superblock->bytes);
        if (memcmp(superblock->bytes, signature, sizeof signature) == 0)
            return true;
        if (at >= superblock->stamp.size)
            return at ? fail(BSB_ENOTHDF5, "not an HDF5 file")
                      : fail(BSB_EEMPTY, "the file is empty");
    }
}

static bool fail_changed(void)
{
    return fail(BSB_EBUSY, "busy: another program changed the file while it was open; try again");
}

bool superblock_verify(int fd, const struct superblock *superblock, bool uncached)
{
    unsigned char bytes[SUPERBLOCK_BYTES];
    bool ok = uncached ? io_read_uncached(fd, superblock->offset, sizeof bytes, bytes, network)
                       : io_read(fd, superblock->offset, sizeof bytes, bytes, network);
    if (!ok)
        return false;
    superblock_unmark(superblock, superblock->offset, sizeof bytes, bytes);
    return memcmp(bytes, superblock->bytes, sizeof bytes) == 0 || fail_changed();
}

bool superblock_watch(int fd, const struct superblock *superblock, bool uncached)
{
    const struct stamp *then = &superblock->stamp;
    struct stamp now = *then;
    if (!superblock_verify(fd, superblock, uncached))
        return false;
    if (!commit_mark_offset(superblock->bytes) && !stamp_take(fd, &now))
        return false;
    return (now.size == then->size && now.mtime_ns == then->mtime_ns) || fail_changed();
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
