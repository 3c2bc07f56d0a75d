#include "h5/gzip.h"

#include "base/pool.h"

#include <endian.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { PLANES = 8, RAW_DEFLATE = -15, MEMORY_LEVEL = 7, AT_BLOCK_END = 128 };

static const uint8_t header[] = {0x78, 0x01};
static const uint8_t flush_mark[] = {0, 0, 0xff, 0xff};
static const uint8_t last_block[] = {0x03, 0};
enum { TRAILER_BYTES = sizeof last_block + sizeof(uint32_t) };

enum { MAX_FLAT_BYTES = 64 };

/* A plane as zlib has it. */
struct piece {
    size_t size;
    uLong checksum;
};

struct gzip {
    z_stream deflater, inflater;
    /* The high planes of small integers are all 0x00 or all 0xff. The last of each is remembered.
     */
    struct flat {
        size_t count;
        struct piece piece;
        uint8_t bytes[MAX_FLAT_BYTES];
    } flats[2];
    uint8_t plane[GZIP_MAX_NUMBERS];
};

static void *take_memory(void *owner, unsigned count, unsigned size)
{
    return pool_raw(owner, count, size);
}

static void give_memory(void *owner, void *block)
{
    pool_free(block);
}

struct gzip *gzip_new(void *owner)
{
    struct gzip *gzip = pool_raw(owner, 1, sizeof *gzip);
    if (!gzip)
        return NULL;
    gzip->deflater = gzip->inflater =
        (z_stream){.zalloc = take_memory, .zfree = give_memory, .opaque = gzip};
    gzip->flats[0].count = gzip->flats[1].count = 0;
    return gzip;
}

static void put_trailer(uint8_t *at, uLong checksum)
{
    memcpy(mempcpy(at, last_block, sizeof last_block), &(uint32_t){htobe32((uint32_t)checksum)},
           sizeof(uint32_t));
}

static void note_flat(struct gzip *gzip, size_t count, const uint8_t *bytes, struct piece piece)
{
    const uint8_t *plane = gzip->plane;
    if (piece.size > MAX_FLAT_BYTES || (*plane != 0 && *plane != 0xff) ||
        memcmp(plane, plane + 1, count - 1) != 0)
        return;
    struct flat *flat = &gzip->flats[*plane & 1];
    flat->count = count;
    flat->piece = piece;
    memcpy(flat->bytes, bytes, piece.size);
}

/* Its size is 0 on failure. */
static struct piece deflate_plane(struct gzip *gzip, size_t count, uint8_t *bytes)
{
    z_stream *stream = &gzip->deflater;
    if ((stream->state ? deflateReset(stream)
                       : deflateInit2(stream, GZIP_LEVEL, Z_DEFLATED, RAW_DEFLATE, MEMORY_LEVEL,
                                      Z_RLE)) != Z_OK)
        return (struct piece){0};
    stream->next_in = gzip->plane;
    stream->avail_in = (unsigned)count;
    stream->next_out = bytes;
    stream->avail_out = GZIP_MAX_BYTES / PLANES - TRAILER_BYTES;
    if (deflate(stream, Z_SYNC_FLUSH) != Z_OK || !stream->avail_out)
        return (struct piece){0};
    struct piece piece = {stream->total_out, adler32(1, gzip->plane, (unsigned)count)};
    note_flat(gzip, count, bytes, piece);
    return piece;
}

size_t gzip_encode(struct gzip *gzip, const uint64_t *numbers, size_t stride, size_t count,
                   uint8_t bytes[GZIP_MAX_BYTES])
{
    uint64_t differing = 0xff; /* from the plane before */
    uint64_t ones = 0;
    uint64_t zeros = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t planes = le64toh(numbers[i * stride]);
        differing |= planes ^ planes << 8;
        ones |= planes;
        zeros |= ~planes;
    }
    uint8_t *at = mempcpy(bytes, header, sizeof header);
    uLong checksum = 1;
    struct piece piece = {0};
    for (size_t plane = 0; plane < PLANES; plane++, differing >>= 8, ones >>= 8, zeros >>= 8) {
        const struct flat *flat = &gzip->flats[ones & 1];
        if (!(differing & 0xff)) {
            memcpy(at, at - piece.size, piece.size);
        } else if ((!(ones & 0xff) || !(zeros & 0xff)) && flat->count == count) {
            piece = flat->piece;
            memcpy(at, flat->bytes, piece.size);
        } else {
            for (size_t i = 0; i < count; i++)
                gzip->plane[i] = ((const uint8_t *)&numbers[i * stride])[plane];
            piece = deflate_plane(gzip, count, at);
        }
        if (!piece.size)
            return 0;
        at += piece.size;
        checksum = adler32_combine(checksum, piece.checksum, (z_off_t)count);
    }
    put_trailer(at, checksum);
    return (size_t)(at - bytes) + TRAILER_BYTES;
}

/* The piece that gives exactly one plane; or its size is 0. With a fresh state, zlib refuses a
 * piece that refers to those before it. */
static struct piece inflate_plane(struct gzip *gzip, const uint8_t *bytes, size_t size,
                                  size_t count)
{
    z_stream *stream = &gzip->inflater;
    if ((stream->state ? inflateReset(stream) : inflateInit2(stream, RAW_DEFLATE)) != Z_OK)
        return (struct piece){0};
    stream->next_in = bytes;
    stream->avail_in = (unsigned)size;
    stream->next_out = gzip->plane;
    stream->avail_out = (unsigned)count;
    while (inflate(stream, Z_BLOCK) == Z_OK) {
        if (stream->avail_out || stream->data_type != AT_BLOCK_END ||
            stream->total_in < sizeof flush_mark ||
            memcmp(stream->next_in - sizeof flush_mark, flush_mark, sizeof flush_mark) != 0)
            continue;
        struct piece piece = {stream->total_in, adler32(1, gzip->plane, (unsigned)count)};
        note_flat(gzip, count, bytes, piece);
        return piece;
    }
    return (struct piece){0};
}

static bool begins_with(const uint8_t *at, const uint8_t *end, const uint8_t *bytes, size_t size)
{
    return (size_t)(end - at) >= size && memcmp(at, bytes, size) == 0;
}

static const struct flat *find_flat(const struct gzip *gzip, const uint8_t *at, const uint8_t *end,
                                    size_t count)
{
    for (const struct flat *flat = gzip->flats; flat < gzip->flats + 2; flat++)
        if (flat->count == count && begins_with(at, end, flat->bytes, flat->piece.size))
            return flat;
    return NULL;
}

bool gzip_decode(struct gzip *gzip, const uint8_t *bytes, size_t size, uint64_t *numbers,
                 size_t stride, size_t count)
{
    if (size < sizeof header + TRAILER_BYTES || memcmp(bytes, header, sizeof header) != 0)
        return false;
    const uint8_t *at = bytes + sizeof header;
    const uint8_t *end = bytes + size - TRAILER_BYTES;
    uLong checksum = 1;
    for (size_t plane = 0; plane < PLANES;) {
        const uint8_t *start = at;
        const struct flat *flat = find_flat(gzip, at, end, count);
        struct piece piece =
            flat ? flat->piece : inflate_plane(gzip, at, (size_t)(end - at), count);
        if (!piece.size)
            return false;
        uint64_t kept = plane ? UINT64_MAX : 0;
        uint64_t places = 0;
        for (; plane < PLANES && begins_with(at, end, start, piece.size); at += piece.size) {
            places |= UINT64_C(1) << 8 * plane++;
            checksum = adler32_combine(checksum, piece.checksum, (z_off_t)count);
        }
        if (flat == gzip->flats && kept)
            continue;
        if (flat)
            memset(gzip->plane, flat == gzip->flats ? 0 : 0xff, count);
        for (size_t i = 0; i < count; i++)
            numbers[i * stride] = (numbers[i * stride] & kept) | htole64(gzip->plane[i] * places);
    }
    uint8_t trailer[TRAILER_BYTES];
    put_trailer(trailer, checksum);
    return at == end && memcmp(end, trailer, sizeof trailer) == 0;
}
