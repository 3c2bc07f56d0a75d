#include "h5/gzip.h"

#include "base/error.h"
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

struct gzip {
    z_stream deflater, inflater;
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
    if (gzip)
        gzip->deflater = gzip->inflater =
            (z_stream){.zalloc = take_memory, .zfree = give_memory, .opaque = gzip};
    return gzip;
}

static void put_trailer(uint8_t *at, uLong checksum)
{
    memcpy(mempcpy(at, last_block, sizeof last_block), &(uint32_t){htobe32((uint32_t)checksum)},
           sizeof(uint32_t));
}

size_t gzip_encode(struct gzip *gzip, const uint64_t *numbers, size_t stride, size_t count,
                   uint8_t bytes[GZIP_MAX_BYTES])
{
    z_stream *stream = &gzip->deflater;
    if (!stream->state &&
        deflateInit2(stream, GZIP_LEVEL, Z_DEFLATED, RAW_DEFLATE, MEMORY_LEVEL, Z_RLE) != Z_OK)
        return fail(BSB_ENOMEM, "cannot set up zlib");
    uint64_t differing = 0xff;
    for (size_t i = 0; i < count; i++)
        differing |= le64toh(numbers[i * stride]) ^ le64toh(numbers[i * stride]) << 8;
    uint8_t *at = mempcpy(bytes, header, sizeof header);
    uLong checksum = 1;
    uLong of_plane = 1;
    size_t piece = 0;
    for (size_t plane = 0; plane < PLANES; plane++, at += piece, differing >>= 8) {
        size_t room = (size_t)(bytes + GZIP_MAX_BYTES - TRAILER_BYTES - at);
        if (differing & 0xff) {
            for (size_t i = 0; i < count; i++)
                gzip->plane[i] = ((const uint8_t *)&numbers[i * stride])[plane];
            deflateReset(stream);
            stream->next_in = gzip->plane;
            stream->avail_in = (unsigned)count;
            stream->next_out = at;
            stream->avail_out = (unsigned)room;
            if (deflate(stream, Z_SYNC_FLUSH) != Z_OK ||
                stream->total_out > GZIP_MAX_BYTES / PLANES - TRAILER_BYTES)
                return fail(BSB_EIO, "zlib cannot compress a tile");
            piece = stream->total_out;
            of_plane = adler32(1, gzip->plane, (unsigned)count);
        } else {
            memcpy(at, at - piece, piece);
        }
        checksum = adler32_combine(checksum, of_plane, (z_off_t)count);
    }
    put_trailer(at, checksum);
    return (size_t)(at - bytes) + TRAILER_BYTES;
}

/* The length of the piece that gives exactly one plane, or 0. With a fresh state, zlib refuses a
 * piece that refers to those before it. */
static size_t inflate_piece(struct gzip *gzip, const uint8_t *bytes, size_t size, size_t count)
{
    z_stream *stream = &gzip->inflater;
    if ((stream->state ? inflateReset(stream) : inflateInit2(stream, RAW_DEFLATE)) != Z_OK)
        return 0;
    stream->next_in = bytes;
    stream->avail_in = (unsigned)size;
    stream->next_out = gzip->plane;
    stream->avail_out = (unsigned)count;
    while (inflate(stream, Z_BLOCK) == Z_OK)
        if (!stream->avail_out && stream->data_type == AT_BLOCK_END &&
            stream->total_in >= sizeof flush_mark &&
            memcmp(stream->next_in - sizeof flush_mark, flush_mark, sizeof flush_mark) == 0)
            return stream->total_in;
    return 0;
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
        size_t piece = inflate_piece(gzip, at, (size_t)(end - at), count);
        if (!piece)
            return false;
        uLong of_plane = adler32(1, gzip->plane, (unsigned)count);
        uint64_t kept = plane ? UINT64_MAX : 0;
        uint64_t places = 0;
        for (; plane < PLANES && (size_t)(end - at) >= piece && memcmp(at, start, piece) == 0;
             at += piece) {
            places |= UINT64_C(1) << 8 * plane++;
            checksum = adler32_combine(checksum, of_plane, (z_off_t)count);
        }
        for (size_t i = 0; i < count; i++)
            numbers[i * stride] = (numbers[i * stride] & kept) | htole64(gzip->plane[i] * places);
    }
    uint8_t trailer[TRAILER_BYTES];
    put_trailer(trailer, checksum);
    return at == end && memcmp(end, trailer, sizeof trailer) == 0;
}
