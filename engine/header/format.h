/* HDF5's object headers as bytes. The layouts are those of "Version 2 Data Object Header Prefix",
 * "Data Object Header Messages" and "Version 1 B-trees" in the HDF5 file format specification.
 *
 * This folder never calls HDF5, and does not know who owns a header: see h5/state.h. It presumes a
 * little-endian machine, no user block, and addresses and lengths of 8 bytes. A decoder gives up at
 * anything unusual, and records no cause, as its caller then asks HDF5. */
#pragma once

#include "disk/pager.h"

#define NO_ADDRESS UINT64_MAX

/* The bodies of datatype messages. */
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
    MESSAGE_ATTRIBUTE = 0x0c,
    MESSAGE_CONTINUATION = 0x10,
    MESSAGE_TIME = 0x12,
    MESSAGE_ATTRIBUTE_INFO = 0x15,
};

/* Flags of a message. Neither changes anything for a reader. */
enum { MESSAGE_IS_CONSTANT = 0x01, MESSAGE_IS_NOT_SHARED = 0x04 };
/* Flags of a header. The lowest two bits give the width of its size. */
enum { HEADER_SIZE_WIDTH = 0x03, HEADER_HAS_ATTRIBUTE_LIMITS = 0x10, HEADER_HAS_TIMES = 0x20 };

enum { SIGNATURE_OF_BLOCK_BYTES = 4, MESSAGE_HEAD_BYTES = 4, CHECKSUM_BYTES = 4 };

/* The file, up to the end of what is allocated. HDF5 asks for that end each time it needs more. */
struct file_space {
    struct pager *pager;
    uint64_t *end;
};

static inline bool space_holds(struct file_space space, uint64_t address, uint64_t size)
{
    return address <= *space.end && size <= *space.end - address;
}

/* Takes room at the end, and gives its address. */
static inline uint64_t space_allocate(struct file_space space, uint64_t size)
{
    *space.end += size;
    return *space.end - size;
}

uint32_t header_checksum(const unsigned char *bytes, size_t size);
