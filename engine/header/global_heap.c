/* The layout is that of a global heap collection, in HDF5's file format specification. */
#include "header/global_heap.h"

#include "base/error.h"
#include "base/util.h"

#include <endian.h>
#include <string.h>

/* HDF5 begins by reading the least that a heap can have. */
enum { FIRST_READ_BYTES = 4096, HEADER_BYTES = 16, SIZE_AT = 8, ALIGNMENT = 8 };

static const char signature[8] = "GCOL\1";

/* The heap's header and each entry's have their size in the same place. */
static uint64_t size_in(const uint8_t *header, size_t width)
{
    uint64_t size = 0;
    memcpy(&size, header + SIZE_AT, min_u64(width, sizeof size));
    return le64toh(size);
}

bool heap_begins(const void *bytes, size_t size)
{
    return size >= sizeof signature && memcmp(bytes, signature, sizeof signature) == 0;
}

bool heap_check(const struct pager *pager, uint64_t address, size_t size, const void *bytes)
{
    if (size != FIRST_READ_BYTES || !heap_begins(bytes, size) || !pager->old_end)
        return true;
    uint8_t window[FIRST_READ_BYTES];
    /* Through the pager, as the file itself may have a journal's token there. */
    if (!pager_read(pager, pager->superblock.offset, HEADER_BYTES, window))
        return false;
    size_t width = window[window[SIGNATURE_BYTES] <= 1 ? 14 : 10];
    uint64_t end = size_in(bytes, width);
    uint64_t start = 0;
    bool ok = end >= FIRST_READ_BYTES && end <= pager->size - address;
    for (uint64_t at = HEADER_BYTES; ok && end - at >= HEADER_BYTES;) {
        if (at + HEADER_BYTES > start + sizeof window) {
            start = at;
            bytes = window;
            if (!pager_read(pager, address + at, min_u64(sizeof window, end - at), window))
                return false;
        }
        const uint8_t *entry = (const uint8_t *)bytes + (at - start);
        uint64_t length = min_u64(size_in(entry, width), end + 1);
        /* Entry 0 is the free space, whose size includes its header. */
        if (entry[0] || entry[1])
            length = HEADER_BYTES + divide_up(length, ALIGNMENT) * ALIGNMENT;
        ok = length && length <= end - at;
        at += length;
    }
    return ok || fail(BSB_ECORRUPT, "the heap of text at byte %ju is damaged", (uintmax_t)address);
}

/* A collection and each object in it begin with 16 bytes that end in a size. */
struct heap_header {
    union {
        char signature[4];
        uint16_t index;
    };
    uint32_t unused;
    uint64_t size;
};

bool heap_locate(const struct pager *pager, struct heap_reference reference, uint64_t *place)
{
    struct heap_header header;
    uint64_t at = pager->superblock.offset + reference.collection;
    if (!pager_read(pager, at, sizeof header, &header))
        return false;
    uint64_t size = memcmp(header.signature, "GCOL", 4) == 0 ? le64toh(header.size) : 0;
    uint64_t end = at < pager->size && size <= pager->size - at ? at + size : 0;
    for (at += sizeof header; at + sizeof header <= end; at += (size + 7) / 8 * 8) {
        if (!pager_read(pager, at, sizeof header, &header))
            return false;
        *place = at += sizeof header;
        size = le64toh(header.size);
        if (header.index == 0 || size > end - at)
            break;
        if (le16toh(header.index) == reference.index && size == reference.length)
            return true;
    }
    return fail(BSB_ECORRUPT, "the string heap at byte %ju is damaged",
                (uintmax_t)reference.collection);
}
