#include "h5/header.h"

#include "base/util.h"
#include "h5/shortcuts.h"

enum { FIRST_READ_BYTES = 512, USUAL_ATTRIBUTE_LIMIT = 8 };
/* Flags of a message that change nothing for a reader: constant, and not to be shared. */
enum { HARMLESS_FLAGS = 0x05 };

struct cursor cursor_load(const struct h5 *h5, uint64_t address, size_t size, unsigned char *bytes)
{
    bool ok = address < h5->device.end && pager_read(h5->device.pager, address, size, bytes);
    return (struct cursor){bytes, ok ? size : 0, !ok};
}

bool header_suits_file(struct h5 *h5)
{
    if (h5->usual == USUAL_UNKNOWN && h5_file(h5) >= 0) {
        unsigned char bytes[16];
        struct cursor start = cursor_load(h5, 0, sizeof bytes, bytes);
        h5->usual =
            TAKE_THESE(&start, "\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08") ? USUAL_YES : USUAL_NO;
    }
    return h5->usual == USUAL_YES && shortcuts_allowed() &&
           __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
}

/* Freed space can hold old headers, over which HDF5 has yet to write a new object's. */
bool header_is_ours(const struct h5 *h5, uint64_t address)
{
    return h5->device.touched && !h5->freed_space &&
           !map_find(h5->device.touched, &address, sizeof address);
}

static uint32_t rotated(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

/* The format prescribes the hash function lookup3, by Bob Jenkins, with a seed of 0. */
uint32_t header_checksum(const unsigned char *bytes, size_t size)
{
    static const unsigned mixing[] = {4, 6, 8, 16, 19, 4};
    static const unsigned ending[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t seed = 0xdeadbeef + (uint32_t)size;
    uint32_t state[3] = {seed, seed, seed};
    for (;; bytes += sizeof state, size -= sizeof state) {
        uint32_t words[3] = {0};
        memcpy(words, bytes, size < sizeof words ? size : sizeof words);
        for (size_t i = 0; i < 3; i++)
            state[i] += words[i];
        if (size <= sizeof words)
            break;
#pragma GCC unroll 6
        for (size_t i = 0; i < COUNT_OF(mixing); i++) {
            uint32_t *before = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *before) ^ rotated(*before, mixing[i]);
            *before += state[(i + 1) % 3];
        }
    }
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        uint32_t before = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ before) - rotated(before, ending[i]);
    }
    return state[2];
}

static bool take_messages(struct cursor list, struct header *header)
{
    bool old = !header->checksummed;
    while (list.left >= (old ? 8U : 4U)) {
        enum message_kind kind = (enum message_kind)take(&list, old ? 2 : 1);
        uint64_t size = take(&list, 2);
        uint64_t flags = take(&list, old ? 4 : 1);
        struct cursor body = take_bytes(&list, size);
        if (flags & ~(uint64_t)HARMLESS_FLAGS || header->count == MAX_MESSAGES)
            return false;
        if (kind == MESSAGE_CONTINUATION) {
            if (old || header->block_count == MAX_BLOCKS)
                return false;
            uint64_t address = take(&body, 8);
            header->blocks[header->block_count++] = (struct range){address, take(&body, 8)};
        } else if (kind != MESSAGE_NIL) {
            header->messages[header->count++] = (struct message){kind, body};
        }
    }
    return !list.failed;
}

/* Reads a block into the header's room, past the `known` bytes that are there already. */
static bool take_block(const struct h5 *h5, struct range block, size_t known, size_t head,
                       struct header *header)
{
    unsigned char *bytes = header->bytes + header->size;
    size_t tail = header->checksummed ? CHECKSUM_BYTES : 0;
    if (block.size < head + tail || block.size > sizeof header->bytes - header->size ||
        block.start > h5->device.end || block.size > h5->device.end - block.start ||
        (block.size > known && cursor_load(h5, block.start, block.size, bytes).failed))
        return false;
    header->size += block.size;
    size_t end = block.size - tail;
    return (!tail || header_checksum(bytes, end) ==
                         take(&(struct cursor){bytes + end, tail, false}, tail)) &&
           take_messages((struct cursor){bytes + head, end - head, false}, header);
}

bool header_load(const struct h5 *h5, uint64_t address, struct header *header)
{
    if (!h5->unchanged && !header_is_ours(h5, address))
        return false;
    struct cursor start = cursor_load(h5, address, FIRST_READ_BYTES, header->bytes);
    bool old = !TAKE_THESE(&start, "OHDR\x02");
    uint64_t flags = take(&start, 1); /* or the old header's version */
    if (old ? flags != 1 : flags & ~(uint64_t)(HEADER_HAS_ATTRIBUTE_LIMITS | HEADER_HAS_TIMES | 3))
        return false;
    take_bytes(&start, old ? 7 : flags & HEADER_HAS_TIMES ? 16 : 0);
    header->attribute_limit =
        flags & HEADER_HAS_ATTRIBUTE_LIMITS ? take(&start, 4) & UINT16_MAX : USUAL_ATTRIBUTE_LIMIT;
    uint64_t size = min_u64(take(&start, old ? 4 : 1U << (flags & 3)), MAX_HEADER_BYTES);
    take_bytes(&start, old ? 4 : 0);
    size_t head = header->head_bytes = FIRST_READ_BYTES - start.left;
    header->checksummed = !old;
    header->size = header->count = 0;
    header->blocks[0] = (struct range){address, head + size + (old ? 0 : CHECKSUM_BYTES)};
    header->block_count = 1;
    bool ok = take_block(h5, header->blocks[0], FIRST_READ_BYTES, head, header);
    for (size_t i = 1; ok && i < header->block_count; i++) {
        const unsigned char *block = header->bytes + header->size;
        ok = take_block(h5, header->blocks[i], 0, 4, header) && memcmp(block, "OCHK", 4) == 0;
    }
    return ok;
}
