/* Tiles of 8-byte numbers as HDF5's shuffle and gzip filters store them, made and read faster.
 *
 * Shuffling lays out the first bytes of all numbers, then the second bytes, and so on. With small
 * integers most of these eight planes are equal. So each plane is deflated by itself, up to a
 * flush, and one that equals the plane before it repeats that piece. Any zlib reads the result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GZIP_MAX_NUMBERS = 8192, GZIP_MAX_BYTES = 9 * GZIP_MAX_NUMBERS, GZIP_LEVEL = 1 };

/* A pool block. */
struct gzip;
struct gzip *gzip_new(void *owner);

/* The numbers lie `stride` apart. Returns the size of `bytes`, or 0 if zlib fails. */
size_t gzip_encode(struct gzip *gzip, const uint64_t *numbers, size_t stride, size_t count,
                   uint8_t bytes[GZIP_MAX_BYTES]);
/* False, with no error, unless the bytes are whole and laid out as above. */
bool gzip_decode(struct gzip *gzip, const uint8_t *bytes, size_t size, uint64_t *numbers,
                 size_t stride, size_t count);
