#include "header/encode.h"

#include <assert.h>
#include <string.h>

void encoder_start(struct encoder *encoder, uint64_t address)
{
    encoder->address = address;
    encoder->size = encoder->message = 0;
}

void encoder_store(const struct encoder *encoder, struct file_space space)
{
    pager_write(space.pager, encoder->address, encoder->size, encoder->bytes);
}

static unsigned char *advance(struct encoder *encoder, size_t size)
{
    assert(size <= sizeof encoder->bytes - encoder->size);
    encoder->size += size;
    return encoder->bytes + encoder->size - size;
}

void put_bytes(struct encoder *encoder, const void *bytes, size_t size)
{
    memcpy(advance(encoder, size), bytes, size);
}

void put(struct encoder *encoder, uint64_t number, size_t size)
{
    put_bytes(encoder, &number, size);
}

void put_zeros(struct encoder *encoder, size_t size)
{
    memset(advance(encoder, size), 0, size);
}

void put_checksum(struct encoder *encoder, size_t start)
{
    put(encoder, header_checksum(encoder->bytes + start, encoder->size - start), CHECKSUM_BYTES);
}

/* Fills in the length of two bytes at `at`, with that of all from `start` on. */
static void set_length(struct encoder *encoder, size_t at, size_t start)
{
    uint16_t length = (uint16_t)(encoder->size - start);
    memcpy(encoder->bytes + at, &length, sizeof length);
}

void message_end(struct encoder *encoder)
{
    if (encoder->message)
        set_length(encoder, encoder->message + 1, encoder->message + MESSAGE_HEAD_BYTES);
    encoder->message = 0;
}

void message_begin(struct encoder *encoder, enum message_kind kind, unsigned flags)
{
    message_end(encoder);
    encoder->message = encoder->size;
    put(encoder, kind, 1);
    put(encoder, 0, 2);
    put(encoder, flags, 1);
}

void put_info(struct encoder *encoder, enum message_kind kind, unsigned flags)
{
    message_begin(encoder, kind, flags);
    put(encoder, 0, 2);
    put(encoder, NO_ADDRESS, 8); /* no heap and no index */
    put(encoder, NO_ADDRESS, 8);
}

void header_begin(struct encoder *encoder, unsigned attribute_limit)
{
    encoder->header = encoder->size;
    PUT_THESE(encoder, "OHDR\x02");
    put(encoder, 1U | (attribute_limit ? HEADER_HAS_ATTRIBUTE_LIMITS : 0U), 1);
    if (attribute_limit) {
        put(encoder, attribute_limit, 2);
        put(encoder, attribute_limit / 2, 2);
    }
    encoder->length = encoder->size;
    put(encoder, 0, 2);
}

uint64_t header_end(struct encoder *encoder)
{
    message_end(encoder);
    set_length(encoder, encoder->length, encoder->length + 2);
    put_checksum(encoder, encoder->header);
    return encoder->address + encoder->header;
}
