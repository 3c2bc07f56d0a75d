/* The layouts are those of "Data Object Headers" and "Version 1 B-trees" in the HDF5 file format
 * specification. */
#include "h5/peek.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/shortcuts.h"

enum { HEADER_BYTES = 512, MAX_TILES = 64, MAX_WIDTH = 1 << 16 };

enum message {
    MESSAGE_NIL = 0x00,
    MESSAGE_DATASPACE = 0x01,
    MESSAGE_DATATYPE = 0x03,
    MESSAGE_OLD_FILL = 0x04,
    MESSAGE_FILL = 0x05,
    MESSAGE_LAYOUT = 0x08,
    MESSAGE_TIME = 0x12,
};

/* Bytes that are yet to be decoded. Taking too many fails, and gives zeros. */
struct cursor {
    const unsigned char *at;
    size_t left;
    bool failed;
};

static struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left)
        return *cursor = (struct cursor){.failed = true};
    struct cursor part = {cursor->at, size, false};
    cursor->at += size;
    cursor->left -= size;
    return part;
}

static uint64_t take(struct cursor *cursor, size_t size)
{
    struct cursor part = take_bytes(cursor, size);
    uint64_t number = 0;
    while (part.left)
        number = number << 8 | part.at[--part.left];
    return number;
}

static bool take_these(struct cursor *cursor, const char *expected, size_t size)
{
    bool found = cursor->left >= size && memcmp(cursor->at, expected, size) == 0;
    take_bytes(cursor, found ? size : 0);
    return found;
}

#define TAKE_THESE(cursor, literal) take_these(cursor, literal, sizeof(literal) - 1)

static struct cursor load(const struct h5 *h5, uint64_t address, size_t size, unsigned char *bytes)
{
    bool ok = address < h5->device.end && pager_read(h5->device.pager, address, size, bytes);
    return (struct cursor){bytes, ok ? size : 0, !ok};
}

/* The oldest superblock at the start of the file, with 8-byte addresses and lengths. */
static bool is_usual_file(struct h5 *h5)
{
    if (h5->usual == USUAL_UNKNOWN) {
        unsigned char bytes[16];
        struct cursor start = load(h5, 0, sizeof bytes, bytes);
        h5->usual =
            TAKE_THESE(&start, "\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08") ? USUAL_YES : USUAL_NO;
    }
    return h5->usual == USUAL_YES && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
}

struct messages {
    struct cursor space, type, layout;
};

/* False if there is any other message: filters, external storage, a continuation and so on. */
static bool find_messages(struct cursor header, struct messages *found)
{
    bool old = !TAKE_THESE(&header, "OHDR\x02");
    uint64_t flags = take(&header, 1); /* or the old header's version */
    if (old ? flags != 1 : flags & ~0x23U)
        return false;
    take_bytes(&header, old ? 7 : flags & 0x20 ? 16 : 0);
    uint64_t size = take(&header, old ? 4 : 1U << (flags & 3));
    take_bytes(&header, old ? 4 : 0);
    struct cursor list = take_bytes(&header, size);
    while (list.left >= (old ? 8U : 4U)) {
        uint64_t kind = take(&list, old ? 2 : 1);
        size = take(&list, 2);
        bool shared = take(&list, old ? 4 : 1) & 2;
        struct cursor body = take_bytes(&list, size);
        struct cursor *slot = kind == MESSAGE_DATASPACE  ? &found->space
                              : kind == MESSAGE_DATATYPE ? &found->type
                              : kind == MESSAGE_LAYOUT   ? &found->layout
                                                         : NULL;
        bool harmless = kind == MESSAGE_NIL || kind == MESSAGE_OLD_FILL || kind == MESSAGE_FILL ||
                        kind == MESSAGE_TIME;
        if (slot ? shared || slot->at : !harmless)
            return false;
        if (slot)
            *slot = body;
    }
    return !list.failed;
}

/* A little-endian float64 or int64. */
static bool decode_type(struct cursor type, struct table *table)
{
    bool real = TAKE_THESE(&type, "\x11\x20\x3f\0\x08\0\0\0\0\0\x40\0\x34\x0b\0\x34\xff\x03\0\0");
    table->number = real ? NUMBER_FLOAT : NUMBER_INTEGER;
    return real || TAKE_THESE(&type, "\x10\x08\0\0\x08\0\0\0\0\0\x40\0");
}

static bool decode_space(struct cursor space, struct table *table)
{
    uint64_t version = take(&space, 1);
    uint64_t rank = take(&space, 1);
    bool has_limits = take(&space, 1) & 1;
    if (version < 1 || version > 2 || rank < 1 || rank > 2 ||
        take(&space, version == 1 ? 5 : 1) != version - 1)
        return false;
    table->rows = take(&space, 8);
    table->width = rank == 2 ? take(&space, 8) : 1;
    table->shape = (bsb_shape){(unsigned)rank - 1, {rank == 2 ? table->width : 0}};
    uint64_t limit = has_limits ? take(&space, 8) : table->rows;
    table->growable = limit == UINT64_MAX;
    return !space.failed && table->rows <= min_u64(limit, UINT32_MAX) &&
           table->width - 1 < MAX_WIDTH;
}

static bool lies_in_file(const struct h5 *h5, uint64_t address, uint64_t size)
{
    return address <= h5->device.end && size <= h5->device.end - address;
}

/* The index must be a single node that lists every tile, in order and whole. */
static bool decode_index(const struct h5 *h5, uint64_t address, const struct table *table,
                         size_t count, uint64_t *tiles)
{
    enum { NODE_BYTES = 24, ENTRY_BYTES = 40 };
    unsigned char bytes[NODE_BYTES + MAX_TILES * ENTRY_BYTES];
    uint64_t across = divide_up(table->width, table->tile_width);
    uint64_t size = table->tile_rows * table->tile_width * NUMBER_BYTES;
    struct cursor node = load(h5, address, NODE_BYTES + count * ENTRY_BYTES, bytes);
    bool ok = lies_in_file(h5, 0, count * size) && TAKE_THESE(&node, "TREE\x01\0") &&
              take(&node, 2) == count;
    take_bytes(&node, 16); /* siblings */
    for (size_t i = 0; ok && i < count; i++) {
        ok = take(&node, 4) == size && take(&node, 4) == 0 &&
             take(&node, 8) == i / across * table->tile_rows &&
             (!table->shape.rank || take(&node, 8) == i % across * table->tile_width) &&
             take(&node, 8) == 0 && lies_in_file(h5, tiles[i] = take(&node, 8), size);
    }
    return ok && !node.failed;
}

static bool decode_layout(const struct h5 *h5, struct cursor layout, struct table *table,
                          size_t *count, uint64_t *tiles)
{
    if (TAKE_THESE(&layout, "\x03\x01")) {
        uint64_t size = table->rows * table->width * NUMBER_BYTES;
        table->tile_rows = table->rows;
        table->tile_width = table->width;
        tiles[0] = take(&layout, 8);
        *count = 1;
        return size && take(&layout, 8) == size && lies_in_file(h5, tiles[0], size);
    }
    if (!TAKE_THESE(&layout, "\x03\x02") || take(&layout, 1) != table->shape.rank + 2)
        return false;
    uint64_t index = take(&layout, 8);
    table->tile_rows = take(&layout, 4);
    table->tile_width = table->shape.rank ? take(&layout, 4) : 1;
    if (take(&layout, 4) != NUMBER_BYTES || !table->tile_rows ||
        table->tile_width - 1 >= table->width)
        return false;
    *count = divide_up(table->rows, table->tile_rows) * divide_up(table->width, table->tile_width);
    return *count <= MAX_TILES && (!*count || decode_index(h5, index, table, *count, tiles));
}

static bool find_header(const struct h5 *h5, const char *path, haddr_t *address)
{
    h5_object_info info;
    if (h5_get_info(h5->id, path, &info, H5O_INFO_BASIC, H5P_DEFAULT) < 0)
        return false;
#if H5_VERSION_GE(1, 12, 0)
    return H5VLnative_token_to_addr(h5->id, info.token, address) >= 0;
#else
    *address = info.addr;
    return true;
#endif
}

bool table_peek(struct h5 *h5, struct table *table)
{
    unsigned char bytes[HEADER_BYTES];
    uint64_t tiles[MAX_TILES] = {0};
    struct messages messages = {0};
    struct table found = {
        .path = table->path, .exists = true, .stored_bytes = NUMBER_BYTES, .direct = true};
    haddr_t address;
    size_t count;
    if (h5->writable || !shortcuts_allowed() || !is_usual_file(h5) ||
        !find_header(h5, table->path, &address) ||
        !find_messages(load(h5, address, sizeof bytes, bytes), &messages) ||
        !decode_type(messages.type, &found) || !decode_space(messages.space, &found) ||
        !decode_layout(h5, messages.layout, &found, &count, tiles) ||
        !(found.tiles = pool_copy(table, tiles, count, sizeof *tiles)))
        return false;
    found.first_tile = tiles[0];
    *table = found;
    return true;
}
