#include "h5/image.h"

#include "base/pool.h"

void put_bytes(struct image *image, const void *bytes, size_t size)
{
    memcpy(image->bytes + image->size, bytes, size);
    image->size += size;
}

void put(struct image *image, uint64_t number, size_t size)
{
    put_bytes(image, &number, size);
}

void put_zeros(struct image *image, size_t size)
{
    memset(image->bytes + image->size, 0, size);
    image->size += size;
}

void set_length(struct image *image, size_t at, size_t start)
{
    memcpy(image->bytes + at, &(uint16_t){(uint16_t)(image->size - start)}, sizeof(uint16_t));
}

void end_message(struct image *image)
{
    if (image->message)
        set_length(image, image->message + 1, image->message + MESSAGE_HEAD_BYTES);
    image->message = 0;
}

void begin_message(struct image *image, enum message_kind kind, unsigned flags)
{
    end_message(image);
    image->message = image->size;
    put(image, kind, 1);
    put(image, 0, 2);
    put(image, flags, 1);
}

void put_checksum(struct image *image, size_t start)
{
    put(image, header_checksum(image->bytes + start, image->size - start), CHECKSUM_BYTES);
}

/* A tile's key is its corner. After the last comes the far corner of that. */
static void put_key(struct image *image, const struct table *table, uint64_t tile)
{
    bool last = tile == band_count(table);
    put(image, last ? 0 : tile_bytes(table), 4);
    put(image, 0, 4); /* no filter is skipped */
    put(image, tile * table->tile_rows, 8);
    if (table->shape.rank)
        put(image, last ? table->width : 0, 8);
    put(image, last ? NUMBER_BYTES : 0, 8);
}

void put_index(struct image *image, const struct table *table)
{
    PUT_THESE(image, "TREE\x01\0");
    put(image, band_count(table), 2);
    put(image, NO_ADDRESS, 8); /* its siblings */
    put(image, NO_ADDRESS, 8);
    for (uint64_t i = 0; i < band_count(table); i++) {
        put_key(image, table, i);
        put(image, table->tiles[i], 8);
    }
    put_key(image, table, band_count(table));
}

uint64_t space_take(struct h5 *h5, uint64_t size)
{
    h5->device.end += size;
    return h5->device.end - size;
}

bool tiles_take(struct h5 *h5, struct table *table, uint64_t first)
{
    if (first == band_count(table))
        return true;
    if (!pool_reserve(table, &table->tiles, band_count(table), sizeof *table->tiles))
        return false;
    for (uint64_t i = first; i < band_count(table); i++)
        table->tiles[i] = space_take(h5, tile_bytes(table));
    table->first_tile = table->tiles[0];
    return table_clear_padding(h5, table);
}
