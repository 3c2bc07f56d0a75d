/* Bytes for the file, as the shortcuts encode them. The layouts are those that peek.c decodes.
 * Whoever puts something in must know that it fits. */
#pragma once

#include "h5/header.h"
#include "h5/table.h"

enum { IMAGE_BYTES = 24000, MESSAGE_HEAD_BYTES = 4 };

struct image {
    uint64_t address;
    size_t size;
    size_t message; /* where the open one begins, or 0 */
    unsigned char bytes[IMAGE_BYTES];
};

static inline void image_start(struct image *image, uint64_t address)
{
    image->address = address;
    image->size = image->message = 0;
}

void put_bytes(struct image *image, const void *bytes, size_t size);
void put(struct image *image, uint64_t number, size_t size);
void put_zeros(struct image *image, size_t size);
#define PUT_THESE(image, literal) put_bytes(image, literal, sizeof(literal) - 1)

/* Fills in the length of two bytes at `at`, with that of all from `start` on. */
void set_length(struct image *image, size_t at, size_t start);
void begin_message(struct image *image, enum message_kind kind, unsigned flags);
void end_message(struct image *image);
/* Of all from `start` on. */
void put_checksum(struct image *image, size_t start);

/* The used part of the one node that lists a table's tiles. */
void put_index(struct image *image, const struct table *table);

/* Takes room at the end of the file. HDF5 asks the driver for that end each time it needs more. */
uint64_t space_take(struct h5 *h5, uint64_t size);
/* The same for a table's tiles from `first` on. */
bool tiles_take(struct h5 *h5, struct table *table, uint64_t first);
