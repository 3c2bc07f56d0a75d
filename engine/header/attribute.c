#include "header/attribute.h"

#include "base/util.h"
#include "header/encode.h"

enum { CONTINUATION_BYTES = MESSAGE_HEAD_BYTES + 16 };
/* With room to grow, a block of attributes must still fit a header that is decoded. */
enum { MAX_MESSAGE_BYTES = MAX_HEADER_BYTES / 3 };

bool attribute_decode(struct cursor body, struct attribute_message *attribute)
{
    bool known = TAKE_THESE(&body, "\x03\0");
    uint64_t name_bytes = take(&body, 2);
    uint64_t type_bytes = take(&body, 2);
    uint64_t space_bytes = take(&body, 2);
    take_bytes(&body, 1); /* the name's encoding */
    attribute->name = take_bytes(&body, name_bytes);
    attribute->type = take_bytes(&body, type_bytes);
    attribute->space = take_bytes(&body, space_bytes);
    attribute->values = body;
    return known && !body.failed;
}

bool attribute_has_name(const struct attribute_message *attribute, const char *name)
{
    return cursor_equals(attribute->name, name, strlen(name) + 1);
}

const void *attribute_decode_integers(const struct attribute_message *attribute, size_t size,
                                      size_t *count)
{
    struct cursor type = attribute->type;
    struct cursor space = attribute->space;
    bool ok =
        size == sizeof(int16_t) ? TAKE_THESE(&type, TYPE_INT16) : TAKE_THESE(&type, TYPE_INT64);
    ok = ok && TAKE_THESE(&space, "\x02");
    uint64_t rank = take(&space, 1);
    take_bytes(&space, 1);
    ok = ok && rank <= 2 && take(&space, 1) == (rank > 0);
    for (*count = 1; ok && rank--;)
        *count *= min_u64(take(&space, 8), MAX_HEADER_BYTES);
    return ok && !space.failed && *count * size <= attribute->values.left ? attribute->values.at
                                                                          : NULL;
}

/* ---- Updating ---- */

static void put_attribute(struct encoder *encoder, const struct integers *attribute)
{
    size_t name_bytes = strlen(attribute->name) + 1;
    message_begin(encoder, MESSAGE_ATTRIBUTE, 0);
    PUT_THESE(encoder, "\x03\0");
    put(encoder, name_bytes, 2);
    put(encoder, sizeof TYPE_INT64 - 1, 2);
    put(encoder, attribute->triples ? 36 : 4, 2); /* the size of its dataspace */
    put(encoder, 0, 1);                           /* the name is ASCII */
    put_bytes(encoder, attribute->name, name_bytes);
    if (!attribute->triples) {
        PUT_THESE(encoder, TYPE_INT64 "\x02\0\0\0");
        put(encoder, (uint64_t)attribute->one, 8);
        return;
    }
    PUT_THESE(encoder, TYPE_INT16 "\x02\x02\x01\x01");
    for (int limits = 0; limits < 2; limits++) {
        put(encoder, attribute->rows, 8);
        put(encoder, 3, 8);
    }
    put_bytes(encoder, attribute->triples, attribute->rows * sizeof(int16_t[3]));
}

static bool is_among(const struct attribute_message *old, const struct integers *attributes,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (attribute_has_name(old, attributes[i].name))
            return true;
    return false;
}

/* Puts the signature of a further block, and all messages that the header is to have. */
static bool put_messages(struct encoder *encoder, const struct header *header,
                         const struct integers *attributes, size_t count)
{
    size_t messages = count;
    size_t total = count;
    bool has_info = false;
    PUT_THESE(encoder, "OCHK");
    for (const struct message *old = header->messages; old < header->messages + header->count;
         old++) {
        struct attribute_message attribute;
        if (old->kind == MESSAGE_ATTRIBUTE && !attribute_decode(old->body, &attribute))
            return false;
        if (old->kind == MESSAGE_ATTRIBUTE && is_among(&attribute, attributes, count))
            continue;
        if (old->kind == MESSAGE_ATTRIBUTE_INFO && !(has_info = info_has_no_heap(old->body)))
            return false;
        put_bytes(encoder, old->body.at - MESSAGE_HEAD_BYTES, MESSAGE_HEAD_BYTES + old->body.left);
        total += old->kind == MESSAGE_ATTRIBUTE;
        messages++;
    }
    if (total > header->attribute_limit || messages >= MAX_MESSAGES - 1)
        return false;
    if (!has_info)
        put_info(encoder, MESSAGE_ATTRIBUTE_INFO, MESSAGE_IS_NOT_SHARED);
    for (size_t i = 0; i < count; i++) {
        if (encoder->size > MAX_MESSAGE_BYTES || attributes[i].rows > MAX_MESSAGES)
            return false;
        put_attribute(encoder, &attributes[i]);
    }
    message_end(encoder);
    return encoder->size <= MAX_MESSAGE_BYTES;
}

/* What is too short for an empty message is a gap. */
static void end_block(struct file_space space, struct encoder *encoder, size_t size)
{
    message_end(encoder);
    if (size - CHECKSUM_BYTES - encoder->size >= MESSAGE_HEAD_BYTES)
        message_begin(encoder, MESSAGE_NIL, 0);
    put_zeros(encoder, size - CHECKSUM_BYTES - encoder->size);
    message_end(encoder);
    put_checksum(encoder, 0);
    encoder_store(encoder, space);
}

/* The largest that the header has, if it will do. One that has been outgrown is left behind, so the
 * next gets room to grow. */
static struct range find_further_block(struct file_space space, const struct header *header,
                                       size_t size)
{
    struct range block = {0};
    for (size_t i = 1; i < header->block_count; i++)
        if (header->blocks[i].size > block.size)
            block = header->blocks[i];
    if (block.size < size) {
        block.size = block.size ? 2 * size : size;
        block.start = space_allocate(space, block.size);
    }
    return block;
}

/* The first block keeps its place and its size. It gets as many messages as fit, and leads to one
 * further block with the rest. */
bool attributes_update(struct file_space space, const struct header *header,
                       const struct integers *attributes, size_t count)
{
    struct encoder further;
    encoder_start(&further, 0);
    if (!put_messages(&further, header, attributes, count))
        return false;
    size_t room = header->blocks[0].size - header->head_bytes - CHECKSUM_BYTES;
    if (room < CONTINUATION_BYTES)
        return false;
    unsigned char *messages = further.bytes + SIGNATURE_OF_BLOCK_BYTES;
    size_t all = further.size - SIGNATURE_OF_BLOCK_BYTES;
    size_t fitting = all <= room ? all : 0;
    while (fitting < all) {
        size_t size = MESSAGE_HEAD_BYTES + take(&(struct cursor){messages + fitting + 1, 2, 0}, 2);
        if (fitting + size > room - CONTINUATION_BYTES)
            break;
        fitting += size;
    }
    struct encoder first;
    encoder_start(&first, header->blocks[0].start);
    put_bytes(&first, header->bytes, header->head_bytes);
    put_bytes(&first, messages, fitting);
    if (fitting < all) {
        memmove(messages, messages + fitting, all - fitting);
        further.size -= fitting;
        struct range block = find_further_block(space, header, further.size + CHECKSUM_BYTES);
        further.address = block.start;
        end_block(space, &further, block.size);
        message_begin(&first, MESSAGE_CONTINUATION, 0);
        put(&first, block.start, 8);
        put(&first, block.size, 8);
    }
    end_block(space, &first, header->blocks[0].size);
    return true;
}
