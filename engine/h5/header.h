/* Object headers as bytes, for the shortcuts that read and write them without HDF5. The layouts are
 * those of "Data Object Headers" in the HDF5 file format specification. */
#pragma once

#include "h5/file.h"

#include <string.h>

#define NO_ADDRESS UINT64_MAX

/* The bodies of datatype messages, little-endian. */
#define TYPE_FLOAT64 "\x11\x20\x3f\0\x08\0\0\0\0\0\x40\0\x34\x0b\0\x34\xff\x03\0\0"
#define TYPE_INT64 "\x10\x08\0\0\x08\0\0\0\0\0\x40\0"
#define TYPE_INT16 "\x10\x08\0\0\x02\0\0\0\0\0\x10\0"

enum message_kind {
    MESSAGE_NIL = 0x00,
    MESSAGE_DATASPACE = 0x01,
    MESSAGE_LINK_INFO = 0x02,
    MESSAGE_DATATYPE = 0x03,
    MESSAGE_OLD_FILL = 0x04,
    MESSAGE_FILL = 0x05,
    MESSAGE_LINK = 0x06,
    MESSAGE_LAYOUT = 0x08,
    MESSAGE_GROUP_INFO = 0x0a,
    MESSAGE_FILTERS = 0x0b,
    MESSAGE_ATTRIBUTE = 0x0c,
    MESSAGE_CONTINUATION = 0x10,
    MESSAGE_TIME = 0x12,
    MESSAGE_ATTRIBUTE_INFO = 0x15,
};

/* Flags of a header of version 2. The lowest two bits give the width of its size. */
enum { HEADER_HAS_ATTRIBUTE_LIMITS = 0x10, HEADER_HAS_TIMES = 0x20 };

/* A node of the B-tree that lists a table's tiles has room for this many. */
enum { NODE_TILES = 64, NODE_HEAD_BYTES = 24 };

static inline size_t node_key_bytes(const bsb_shape *row)
{
    return 8 + 8 * ((size_t)row->rank + 2);
}

static inline size_t node_bytes(const bsb_shape *row)
{
    return NODE_HEAD_BYTES + NODE_TILES * (node_key_bytes(row) + 8) + node_key_bytes(row);
}

/* Bytes that are yet to be decoded. Taking too many fails, and gives zeros. */
struct cursor {
    const unsigned char *at;
    size_t left;
    bool failed;
};

static inline struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left)
        return *cursor = (struct cursor){.failed = true};
    struct cursor part = {cursor->at, size, false};
    cursor->at += size;
    cursor->left -= size;
    return part;
}

static inline uint64_t take(struct cursor *cursor, size_t size)
{
    struct cursor part = take_bytes(cursor, size);
    uint64_t number = 0;
    if (part.left)
        memcpy(&number, part.at, size);
    return number;
}

static inline bool take_these(struct cursor *cursor, const char *expected, size_t size)
{
    bool found = cursor->left >= size && memcmp(cursor->at, expected, size) == 0;
    if (found)
        take_bytes(cursor, size);
    return found;
}

static inline bool cursor_equals(struct cursor cursor, const char *bytes, size_t size)
{
    return cursor.left == size && memcmp(cursor.at, bytes, size) == 0;
}

#define TAKE_THESE(cursor, literal) take_these(cursor, literal, sizeof(literal) - 1)

struct cursor cursor_load(const struct h5 *h5, uint64_t address, size_t size, unsigned char *bytes);

/* Whether the shortcuts are allowed, this machine is little-endian, and the file begins with the
 * oldest superblock and has addresses and lengths of 8 bytes. Nothing here works otherwise. */
bool header_suits_file(struct h5 *h5);

/* For a writer: whether HDF5 is sure to have no copy of a header, nor another object in its place.
 */
bool header_is_ours(const struct h5 *h5, uint64_t address);

enum { MAX_MESSAGES = 80, MAX_BLOCKS = 72, MAX_HEADER_BYTES = 16 << 10, CHECKSUM_BYTES = 4 };

struct header {
    bool checksummed;         /* and found right; otherwise it is of the old version */
    size_t size;              /* in the file, with its continuations */
    size_t head_bytes;        /* before its first message */
    uint64_t attribute_limit; /* past which they would go to a heap */
    size_t block_count;
    struct range blocks[MAX_BLOCKS];
    size_t count;
    struct message {
        enum message_kind kind;
        struct cursor body;
    } messages[MAX_MESSAGES]; /* less those that are empty or lead to a continuation */
    unsigned char bytes[MAX_HEADER_BYTES];
};

/* False if it is damaged, or has anything unusual such as a shared message, or if HDF5 may have a
 * later version of it. */
bool header_load(const struct h5 *h5, uint64_t address, struct header *header);

uint32_t header_checksum(const unsigned char *bytes, size_t size);
