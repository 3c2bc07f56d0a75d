#include "h5/amend.h"

#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/image.h"
#include "h5/peek.h"

enum { CONTINUATION_BYTES = MESSAGE_HEAD_BYTES + 16, SIGNATURE = 4, NOT_SHARED = 0x04 };
/* With room to grow, a block of attributes must still fit a header that is loaded. */
enum { MAX_MESSAGE_BYTES = MAX_HEADER_BYTES / 3 };

static bool load(struct h5 *h5, uint64_t address, struct header *header)
{
    bool ours = header_is_ours(h5, address);
    h5->missed_shortcut |= !ours;
    return ours && header_suits_file(h5) && header_load(h5, address, header) && header->checksummed;
}

static void store(struct h5 *h5, const struct image *image)
{
    pager_write(h5->device.pager, image->address, image->size, image->bytes);
}

/* ---- Tables ---- */

enum amended table_amend(struct h5 *h5, struct table *table, uint64_t rows)
{
    struct header header;
    struct table_places places;
    uint64_t bands = band_count(table);
    if (!table->header || !table->direct || !table->tiles || table->tile_width != table->width ||
        !bands || divide_up(rows, table->tile_rows) > NODE_TILES || rows > UINT32_MAX ||
        !load(h5, table->header, &header) || header.block_count != 1 ||
        !table_find_places(h5, &header, table, &places))
        return AMENDED_NOT;
    table->rows = rows;
    if (!tiles_take(h5, table, bands))
        return AMENDED_FAILED;
    struct image image;
    if (band_count(table) > bands) {
        image_start(&image, places.index);
        put_index(&image, table);
        store(h5, &image);
    }
    image_start(&image, table->header);
    put_bytes(&image, header.bytes, header.size - CHECKSUM_BYTES);
    memcpy(image.bytes + (places.rows - header.bytes), &rows, sizeof rows);
    put_checksum(&image, 0);
    store(h5, &image);
    return AMENDED;
}

/* ---- Attributes ---- */

static void put_attribute(struct image *image, const struct integers *attribute)
{
    size_t name_bytes = strlen(attribute->name) + 1;
    begin_message(image, MESSAGE_ATTRIBUTE, 0);
    PUT_THESE(image, "\x03\0");
    put(image, name_bytes, 2);
    put(image, sizeof TYPE_INT64 - 1, 2);
    put(image, attribute->triples ? 36 : 4, 2); /* the size of its dataspace */
    put(image, 0, 1);                           /* the name is ASCII */
    put_bytes(image, attribute->name, name_bytes);
    if (!attribute->triples) {
        PUT_THESE(image, TYPE_INT64 "\x02\0\0\0");
        put(image, (uint64_t)attribute->one, 8);
        return;
    }
    PUT_THESE(image, TYPE_INT16 "\x02\x02\x01\x01");
    for (int limits = 0; limits < 2; limits++) {
        put(image, attribute->rows, 8);
        put(image, 3, 8);
    }
    put_bytes(image, attribute->triples, attribute->rows * sizeof(int16_t[3]));
}

static bool is_among(struct cursor name, const struct integers *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cursor_equals(name, attributes[i].name, strlen(attributes[i].name) + 1))
            return true;
    return false;
}

/* Puts the signature of a further block, and all messages that the header is to have. */
static bool put_messages(struct image *image, const struct header *header,
                         const struct integers *attributes, size_t count)
{
    size_t messages = count;
    size_t total = count;
    bool has_info = false;
    PUT_THESE(image, "OCHK");
    for (const struct message *old = header->messages; old < header->messages + header->count;
         old++) {
        struct peeked_attribute attribute;
        if (old->kind == MESSAGE_ATTRIBUTE && !attribute_decode(old->body, &attribute))
            return false;
        if (old->kind == MESSAGE_ATTRIBUTE && is_among(attribute.name, attributes, count))
            continue;
        if (old->kind == MESSAGE_ATTRIBUTE_INFO && !(has_info = info_has_no_heap(old->body)))
            return false;
        put_bytes(image, old->body.at - MESSAGE_HEAD_BYTES, MESSAGE_HEAD_BYTES + old->body.left);
        total += old->kind == MESSAGE_ATTRIBUTE;
        messages++;
    }
    if (total > header->attribute_limit || messages >= MAX_MESSAGES - 1)
        return false;
    if (!has_info) {
        begin_message(image, MESSAGE_ATTRIBUTE_INFO, NOT_SHARED);
        put(image, 0, 2);
        put(image, NO_ADDRESS, 8); /* no heap and no index */
        put(image, NO_ADDRESS, 8);
    }
    for (size_t i = 0; i < count; i++) {
        if (image->size > MAX_MESSAGE_BYTES || attributes[i].rows > MAX_MESSAGES)
            return false;
        put_attribute(image, &attributes[i]);
    }
    end_message(image);
    return image->size <= MAX_MESSAGE_BYTES;
}

/* What is too short for an empty message is a gap. */
static void end_block(struct h5 *h5, struct image *image, size_t size)
{
    end_message(image);
    if (size - CHECKSUM_BYTES - image->size >= MESSAGE_HEAD_BYTES)
        begin_message(image, MESSAGE_NIL, 0);
    put_zeros(image, size - CHECKSUM_BYTES - image->size);
    end_message(image);
    put_checksum(image, 0);
    store(h5, image);
}

/* The largest that the header has, if it will do. One that has been outgrown is left behind, so the
 * next gets room to grow. */
static struct range find_further_block(struct h5 *h5, const struct header *header, size_t size)
{
    struct range block = {0};
    for (size_t i = 1; i < header->block_count; i++)
        if (header->blocks[i].size > block.size)
            block = header->blocks[i];
    if (block.size < size) {
        block.size = block.size ? 2 * size : size;
        block.start = space_take(h5, block.size);
    }
    return block;
}

/* The first block keeps its place and its size. It gets as many messages as fit, and leads to one
 * further block with the rest. */
bool attributes_amend(struct h5 *h5, uint64_t address, const struct integers *attributes,
                      size_t count)
{
    struct header header;
    struct image further;
    image_start(&further, 0);
    if (!load(h5, address, &header) || !put_messages(&further, &header, attributes, count))
        return false;
    size_t room = header.blocks[0].size - header.head_bytes - CHECKSUM_BYTES;
    if (room < CONTINUATION_BYTES)
        return false;
    unsigned char *messages = further.bytes + SIGNATURE;
    size_t all = further.size - SIGNATURE;
    size_t fitting = all <= room ? all : 0;
    while (fitting < all) {
        size_t size = MESSAGE_HEAD_BYTES + take(&(struct cursor){messages + fitting + 1, 2, 0}, 2);
        if (fitting + size > room - CONTINUATION_BYTES)
            break;
        fitting += size;
    }
    struct image first;
    image_start(&first, address);
    put_bytes(&first, header.bytes, header.head_bytes);
    put_bytes(&first, messages, fitting);
    if (fitting < all) {
        memmove(messages, messages + fitting, all - fitting);
        further.size -= fitting;
        struct range block = find_further_block(h5, &header, further.size + CHECKSUM_BYTES);
        further.address = block.start;
        end_block(h5, &further, block.size);
        begin_message(&first, MESSAGE_CONTINUATION, 0);
        put(&first, block.start, 8);
        put(&first, block.size, 8);
    }
    end_block(h5, &first, header.blocks[0].size);
    return true;
}

bool attributes_set_integers(struct h5 *h5, const char *path, const struct integers *attributes,
                             size_t count)
{
    if (!count || attributes_amend(h5, link_target(h5, path), attributes, count))
        return true;
    HID_AUTO hid_t group = group_open(h5_file(h5), path);
    bool ok = group >= 0;
    for (const struct integers *one = attributes; ok && one < attributes + count; one++)
        ok = one->triples ? attribute_set_numbers(group, one->name, H5T_NATIVE_INT16, 2,
                                                  (hsize_t[]){one->rows, 3}, one->triples)
                          : attribute_set_integer(group, one->name, one->one);
    return ok;
}
