/* The layouts are those of "Data Object Headers" and "Version 1 B-trees" in the HDF5 file format
 * specification. */
#include "h5/peek.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/group.h"
#include "h5/table_gzip.h"

enum { MAX_WIDTH = 1 << 16, MAX_LINKS = 8 };

/* ---- Tables ---- */

struct messages {
    struct cursor space, type, layout, filters;
};

/* False if there is any other message: external storage, a second link and so on. */
static bool find_messages(const struct header *header, struct messages *found)
{
    *found = (struct messages){0};
    for (size_t i = 0; i < header->count; i++) {
        enum message_kind kind = header->messages[i].kind;
        struct cursor *slot = kind == MESSAGE_DATASPACE  ? &found->space
                              : kind == MESSAGE_DATATYPE ? &found->type
                              : kind == MESSAGE_LAYOUT   ? &found->layout
                              : kind == MESSAGE_FILTERS  ? &found->filters
                                                         : NULL;
        bool harmless = kind == MESSAGE_OLD_FILL || kind == MESSAGE_FILL || kind == MESSAGE_TIME;
        if (slot ? slot->at != NULL : !harmless)
            return false;
        if (slot)
            *slot = header->messages[i].body;
    }
    return true;
}

static bool decode_type(struct cursor type, struct table *table)
{
    bool real = TAKE_THESE(&type, TYPE_FLOAT64);
    table->number = real ? NUMBER_FLOAT : NUMBER_INTEGER;
    return real || TAKE_THESE(&type, TYPE_INT64);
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

/* Shuffle for 8 bytes, then deflate. Each has its flags and one parameter. */
static bool decode_filters(struct cursor filters, struct table *table)
{
    table->direct = !filters.at;
    table->gzip = filters.at && TAKE_THESE(&filters, "\x02\x02"
                                                     "\x02\0\x01\0\x01\0\x08\0\0\0"
                                                     "\x01\0\x01\0\x01\0");
    return table->direct || table->gzip;
}

static bool lies_in_file(const struct h5 *h5, uint64_t address, uint64_t size)
{
    return address <= h5->device.end && size <= h5->device.end - address;
}

/* The index must be a single node that lists every tile, in order and whole. */
static bool decode_index(const struct h5 *h5, uint64_t address, const struct table *table,
                         size_t count, struct range *tiles)
{
    enum { ENTRY_BYTES = 40 };
    unsigned char bytes[NODE_HEAD_BYTES + (NODE_TILES + 1) * ENTRY_BYTES];
    uint64_t across = tiles_across(table);
    uint64_t size = table->tile_rows * table->tile_width * NUMBER_BYTES;
    struct cursor node =
        cursor_load(h5, address, NODE_HEAD_BYTES + (count + 1) * ENTRY_BYTES, bytes);
    bool ok = (table->gzip ? table_has_gzip_tiles(table) : lies_in_file(h5, 0, count * size)) &&
              TAKE_THESE(&node, "TREE\x01\0") && take(&node, 2) == count &&
              take(&node, 8) == NO_ADDRESS && take(&node, 8) == NO_ADDRESS;
    for (size_t i = 0; ok && i < count; i++) {
        tiles[i].size = take(&node, 4);
        ok = (table->gzip || tiles[i].size == size) && take(&node, 4) == 0 &&
             take(&node, 8) == i / across * table->tile_rows &&
             (!table->shape.rank || take(&node, 8) == i % across * table->tile_width) &&
             take(&node, 8) == 0 &&
             lies_in_file(h5, tiles[i].start = take(&node, 8), tiles[i].size);
    }
    /* HDF5 does not look for a tile beyond the last key. */
    take_bytes(&node, 8);
    return ok && take(&node, 8) >= (count - 1) / across * table->tile_rows && !node.failed;
}

static bool decode_layout(const struct h5 *h5, struct cursor layout, struct table *table,
                          size_t *count, struct range *tiles)
{
    if (table->direct && TAKE_THESE(&layout, "\x03\x01")) {
        uint64_t size = table->rows * table->width * NUMBER_BYTES;
        table->tile_rows = table->rows;
        table->tile_width = table->width;
        tiles[0] = (struct range){take(&layout, 8), size};
        *count = 1;
        return size && take(&layout, 8) == size && lies_in_file(h5, tiles[0].start, size);
    }
    if (!TAKE_THESE(&layout, "\x03\x02") || take(&layout, 1) != table->shape.rank + 2)
        return false;
    uint64_t index = take(&layout, 8);
    table->tile_rows = take(&layout, 4);
    table->tile_width = table->shape.rank ? take(&layout, 4) : 1;
    if (take(&layout, 4) != NUMBER_BYTES || !table->tile_rows ||
        table->tile_width - 1 >= table->width)
        return false;
    *count = tile_count(table);
    return *count ? *count <= NODE_TILES && decode_index(h5, index, table, *count, tiles)
                  : index == NO_ADDRESS;
}

static bool decode_table(const struct h5 *h5, const struct header *header, struct table *table,
                         size_t *count, struct range tiles[NODE_TILES])
{
    struct messages messages;
    *table = (struct table){.exists = true, .stored_bytes = NUMBER_BYTES};
    return find_messages(header, &messages) && decode_type(messages.type, table) &&
           decode_space(messages.space, table) && decode_filters(messages.filters, table) &&
           decode_layout(h5, messages.layout, table, count, tiles);
}

bool table_find_places(const struct h5 *h5, const struct header *header, const struct table *table,
                       struct table_places *places)
{
    struct messages messages;
    struct range tiles[NODE_TILES];
    struct table found;
    size_t count;
    if (!decode_table(h5, header, &found, &count, tiles) || !find_messages(header, &messages) ||
        !found.direct || !found.growable || found.rows != table->rows ||
        found.tile_rows != table->tile_rows || count != band_count(table) ||
        !TAKE_THESE(&messages.layout, "\x03\x02"))
        return false;
    take_bytes(&messages.layout, 1);
    places->index = take(&messages.layout, 8);
    places->rows = messages.space.at + (*messages.space.at == 1 ? 8 : 4);
    for (size_t i = 0; i < count; i++)
        if (tiles[i].start != table->tiles[i])
            return false;
    return true;
}

/* ---- Groups ---- */

struct small_group {
    size_t link_count, attribute_count;
    struct link {
        struct cursor name;
        uint64_t address;
    } links[MAX_LINKS];
    struct peeked_attribute attributes[MAX_MESSAGES];
    struct header header;
};

/* The group of the last peek. A chunk's tables are mostly wanted one after the other. */
struct peeked {
    char *path;
    bool is_small;
    struct small_group group;
    struct header member;
};

/* A hard link, with a short name. */
static bool decode_link(struct cursor body, struct link *link)
{
    if (!TAKE_THESE(&body, "\x01\0") && !TAKE_THESE(&body, "\x01\x10\x01"))
        return false;
    link->name = take_bytes(&body, take(&body, 1));
    link->address = take(&body, 8);
    return !body.failed;
}

bool attribute_decode(struct cursor body, struct peeked_attribute *attribute)
{
    bool known = TAKE_THESE(&body, "\x03\0");
    uint64_t name_bytes = take(&body, 2);
    uint64_t type_bytes = take(&body, 2);
    uint64_t space_bytes = take(&body, 2);
    take_bytes(&body, 1); /* the name's encoding */
    attribute->name = take_bytes(&body, name_bytes);
    attribute->type = take_bytes(&body, type_bytes);
    attribute->space = take_bytes(&body, space_bytes);
    attribute->values = body;
    return known && !body.failed;
}

bool info_has_no_heap(struct cursor info)
{
    return TAKE_THESE(&info, "\0\0") && take(&info, 8) == NO_ADDRESS;
}

static bool decode_group(struct small_group *group)
{
    bool is_group = false;
    bool ok = group->header.checksummed;
    group->link_count = group->attribute_count = 0;
    for (size_t i = 0; ok && i < group->header.count; i++) {
        struct message message = group->header.messages[i];
        is_group |= message.kind == MESSAGE_LINK_INFO;
        if (message.kind == MESSAGE_LINK)
            ok = group->link_count < MAX_LINKS &&
                 decode_link(message.body, &group->links[group->link_count++]);
        else if (message.kind == MESSAGE_ATTRIBUTE)
            ok = attribute_decode(message.body, &group->attributes[group->attribute_count++]);
        else if (message.kind == MESSAGE_LINK_INFO || message.kind == MESSAGE_ATTRIBUTE_INFO)
            ok = info_has_no_heap(message.body);
        else
            ok = message.kind == MESSAGE_GROUP_INFO;
    }
    return ok && is_group;
}

static const struct link *find_link(const struct small_group *group, const char *name)
{
    for (size_t i = 0; i < group->link_count; i++)
        if (cursor_equals(group->links[i].name, name, strlen(name)))
            return &group->links[i];
    return NULL;
}

static const struct peeked_attribute *find_attribute(const struct small_group *group,
                                                     const char *name)
{
    size_t size = strlen(name) + 1;
    for (size_t i = 0; i < group->attribute_count; i++)
        if (cursor_equals(group->attributes[i].name, name, size))
            return &group->attributes[i];
    return NULL;
}

static bool is_last_path(const struct peeked *peeked, const char *path, size_t length)
{
    return peeked->path && strlen(peeked->path) == length &&
           memcmp(peeked->path, path, length) == 0;
}

static uint64_t find_group(struct h5 *h5, const char *path)
{
    const char *name = strrchr(path, '/');
    if (name && h5->peeked->is_small && is_last_path(h5->peeked, path, (size_t)(name - path))) {
        const struct link *link = find_link(&h5->peeked->group, name + 1);
        return link ? link->address : NO_ADDRESS;
    }
    return link_target(h5, path);
}

static const struct small_group *peek_at(struct h5 *h5, const char *path, size_t length)
{
    if ((!h5->unchanged && h5->freed_space) || !header_suits_file(h5))
        return NULL;
    if (!h5->peeked && (h5->peeked = pool_raw(NULL, 1, sizeof *h5->peeked)))
        memset(h5->peeked, 0, offsetof(struct peeked, group));
    struct peeked *peeked = h5->peeked;
    if (peeked && !h5->unchanged)
        peeked->is_small = false;
    if (peeked && !(h5->unchanged && is_last_path(peeked, path, length))) {
        char *own = pool_span(peeked, path, length);
        uint64_t address = own ? find_group(h5, own) : NO_ADDRESS;
        pool_free(peeked->path);
        peeked->path = own;
        peeked->is_small =
            header_load(h5, address, &peeked->group.header) && decode_group(&peeked->group);
    }
    return peeked && peeked->is_small ? &peeked->group : NULL;
}

const struct small_group *group_peek(struct h5 *h5, const char *path)
{
    return peek_at(h5, path, strlen(path));
}

size_t small_group_link_count(const struct small_group *group)
{
    return group->link_count;
}

bool small_group_has_attribute(const struct small_group *group, const char *name)
{
    return find_attribute(group, name) != NULL;
}

static const void *integers_of(const struct peeked_attribute *attribute, size_t size, size_t *count)
{
    struct cursor type = attribute->type;
    struct cursor space = attribute->space;
    bool ok =
        size == sizeof(int16_t) ? TAKE_THESE(&type, TYPE_INT16) : TAKE_THESE(&type, TYPE_INT64);
    ok = ok && TAKE_THESE(&space, "\x02");
    uint64_t rank = take(&space, 1);
    take_bytes(&space, 1);
    ok = ok && rank <= 2 && take(&space, 1) == (rank > 0);
    for (*count = 1; ok && rank--;)
        *count *= min_u64(take(&space, 8), MAX_HEADER_BYTES);
    return ok && !space.failed && *count * size <= attribute->values.left ? attribute->values.at
                                                                          : NULL;
}

const void *small_group_integers(const struct small_group *group, const char *name, size_t size,
                                 size_t *count)
{
    const struct peeked_attribute *attribute = find_attribute(group, name);
    return attribute ? integers_of(attribute, size, count) : NULL;
}

/* ---- A group's tables ---- */

static bool load_verified(struct h5 *h5, const char *path, struct header *header)
{
    h5_object_info info;
    return h5->unchanged &&
           h5_get_info(h5_file(h5), path, &info, H5O_INFO_BASIC, H5P_DEFAULT) >= 0 &&
           header_load(h5, h5_object_address(h5_file(h5), &info), header);
}

bool table_peek(struct h5 *h5, struct table *table)
{
    const char *name = strrchr(table->path, '/');
    const struct small_group *group =
        name ? peek_at(h5, table->path, (size_t)(name - table->path)) : NULL;
    const struct link *link = group ? find_link(group, name + 1) : NULL;
    if (!h5->peeked || (group && !link))
        return group != NULL;
    struct header *header = &h5->peeked->member;
    struct range tiles[NODE_TILES] = {{0}};
    struct table found;
    size_t count;
    if (!((link && header_load(h5, link->address, header) && header->checksummed) ||
          load_verified(h5, table->path, header)) ||
        !decode_table(h5, header, &found, &count, tiles) ||
        !(found.gzip ? (void *)(found.gzip_tiles = pool_copy(table, tiles, count, sizeof *tiles))
                     : (found.tiles = pool_raw(table, count, sizeof *found.tiles))))
        return false;
    for (size_t i = 0; found.direct && i < count; i++)
        found.tiles[i] = tiles[i].start;
    found.path = table->path;
    found.header = header->blocks[0].start;
    found.first_tile = found.direct ? tiles[0].start : 0;
    pool_free(table->tiles);
    *table = found;
    return true;
}

static bool is_empty_group(const struct header *header)
{
    return header->count == 2 && header->messages[0].kind == MESSAGE_LINK_INFO &&
           info_has_no_heap(header->messages[0].body) &&
           header->messages[1].kind == MESSAGE_GROUP_INFO;
}

static bool add_member(const struct h5 *h5, uint64_t address, struct footprint *footprint)
{
    struct header *header = &h5->peeked->member;
    struct range tiles[NODE_TILES];
    struct table table;
    size_t count;
    if (!header_load(h5, address, header) || !header->checksummed)
        return false;
    footprint->metadata += header->size;
    if (is_empty_group(header))
        return true;
    /* One that cannot grow may have no index. */
    if (!decode_table(h5, header, &table, &count, tiles) || !table.growable || table.gzip)
        return false;
    uint64_t data = table.rows * table.width * NUMBER_BYTES;
    footprint->metadata += count ? node_bytes(&table.shape) : 0;
    footprint->data += data;
    footprint->padding += count * table.tile_rows * table.tile_width * NUMBER_BYTES - data;
    return true;
}

bool group_peek_footprint(struct h5 *h5, const char *path, struct footprint *footprint)
{
    const struct small_group *group = group_peek(h5, path);
    bool ok = group != NULL;
    *footprint = (struct footprint){.metadata = ok ? group->header.size : 0};
    for (size_t i = 0, count; ok && i < group->attribute_count; i++)
        ok = integers_of(&group->attributes[i], sizeof(int64_t), &count) ||
             integers_of(&group->attributes[i], sizeof(int16_t), &count);
    for (size_t i = 0; ok && i < group->link_count; i++)
        ok = add_member(h5, group->links[i].address, footprint);
    return ok;
}
