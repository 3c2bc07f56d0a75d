#include "header/decode.h"

#include "base/util.h"

enum { FIRST_READ_BYTES = 512, USUAL_ATTRIBUTE_LIMIT = 8 };

struct cursor cursor_load(struct file_space space, uint64_t address, size_t size,
                          unsigned char *bytes)
{
    bool ok = address < *space.end && pager_read(space.pager, address, size, bytes);
    return (struct cursor){bytes, ok ? size : 0, !ok};
}

static bool take_messages(struct cursor list, struct header *header)
{
    const uint64_t harmless = MESSAGE_IS_CONSTANT | MESSAGE_IS_NOT_SHARED;
    while (list.left >= MESSAGE_HEAD_BYTES) {
        enum message_kind kind = (enum message_kind)take(&list, 1);
        uint64_t size = take(&list, 2);
        uint64_t flags = take(&list, 1);
        struct cursor body = take_bytes(&list, size);
        if (flags & ~harmless || header->count == MAX_MESSAGES)
            return false;
        if (kind == MESSAGE_CONTINUATION) {
            if (header->block_count == MAX_BLOCKS)
                return false;
            uint64_t address = take(&body, 8);
            header->blocks[header->block_count++] = (struct range){address, take(&body, 8)};
        } else if (kind != MESSAGE_NIL) {
            header->messages[header->count++] = (struct message){kind, body};
        }
    }
    return !list.failed;
}

/* Reads a block into the header's room, unless the `known` bytes that are there hold it. */
static bool take_block(struct file_space space, struct range block, size_t known, size_t head,
                       struct header *header)
{
    unsigned char *bytes = header->bytes + header->size;
    bool fits =
        block.size >= head + CHECKSUM_BYTES && block.size <= sizeof header->bytes - header->size;
    if (!fits || !space_holds(space, block.start, block.size))
        return false;
    if (block.size > known && cursor_load(space, block.start, block.size, bytes).failed)
        return false;
    header->size += block.size;
    size_t end = block.size - CHECKSUM_BYTES;
    uint64_t checksum = take(&(struct cursor){bytes + end, CHECKSUM_BYTES, false}, CHECKSUM_BYTES);
    return checksum == header_checksum(bytes, end) &&
           take_messages((struct cursor){bytes + head, end - head, false}, header);
}

bool header_decode(struct file_space space, uint64_t address, struct header *header)
{
    const uint64_t known = HEADER_SIZE_WIDTH | HEADER_HAS_ATTRIBUTE_LIMITS | HEADER_HAS_TIMES;
    struct cursor start = cursor_load(space, address, FIRST_READ_BYTES, header->bytes);
    if (!TAKE_THESE(&start, "OHDR\x02"))
        return false;
    uint64_t flags = take(&start, 1);
    if (flags & ~known)
        return false;
    take_bytes(&start, flags & HEADER_HAS_TIMES ? 16 : 0);
    header->attribute_limit =
        flags & HEADER_HAS_ATTRIBUTE_LIMITS ? take(&start, 4) & UINT16_MAX : USUAL_ATTRIBUTE_LIMIT;
    uint64_t size = min_u64(take(&start, 1U << (flags & HEADER_SIZE_WIDTH)), MAX_HEADER_BYTES);
    size_t head = header->head_bytes = FIRST_READ_BYTES - start.left;
    header->size = header->count = 0;
    header->blocks[0] = (struct range){address, head + size + CHECKSUM_BYTES};
    header->block_count = 1;
    bool ok = take_block(space, header->blocks[0], FIRST_READ_BYTES, head, header);
    for (size_t i = 1; ok && i < header->block_count; i++) {
        const unsigned char *block = header->bytes + header->size;
        ok = take_block(space, header->blocks[i], 0, SIGNATURE_OF_BLOCK_BYTES, header) &&
             memcmp(block, "OCHK", SIGNATURE_OF_BLOCK_BYTES) == 0;
    }
    return ok;
}

bool info_has_no_heap(struct cursor info)
{
    return TAKE_THESE(&info, "\0\0") && take(&info, 8) == NO_ADDRESS;
}
