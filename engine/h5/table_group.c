/* HDF5 takes several times as long to make a chunk's objects as to write its rows. So their headers
 * and indices are encoded here, in one piece at the end of the file, and HDF5 only links to it. The
 * layouts are those that peek.c decodes. */
#include "h5/table_group.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/group.h"
#include "h5/header.h"

enum { MAX_TABLES = 7, MAX_NAME_BYTES = 32, MAX_TABLE_BYTES = 3000, CONSTANT = 0x01 };
/* Free room in the group's header, from which HDF5 can go on to its attributes. */
enum { ROOM_BYTES = 64 };

struct image {
    uint64_t address;
    size_t size;
    size_t header, length, message; /* where the open header, its length and its message begin */
    unsigned char bytes[(MAX_TABLES + 1) * MAX_TABLE_BYTES];
};

static void put_bytes(struct image *image, const void *bytes, size_t size)
{
    memcpy(image->bytes + image->size, bytes, size);
    image->size += size;
}

#define PUT_THESE(image, literal) put_bytes(image, literal, sizeof(literal) - 1)

static void put(struct image *image, uint64_t number, size_t size)
{
    put_bytes(image, &number, size);
}

static void put_zeros(struct image *image, size_t size)
{
    memset(image->bytes + image->size, 0, size);
    image->size += size;
}

/* Fills in a length of two bytes, with that of all from `start` on. */
static void set_length(struct image *image, size_t at, size_t start)
{
    memcpy(image->bytes + at, &(uint16_t){(uint16_t)(image->size - start)}, sizeof(uint16_t));
}

static void end_message(struct image *image)
{
    if (image->message)
        set_length(image, image->message + 1, image->message + 4);
    image->message = 0;
}

static void begin_message(struct image *image, enum message_kind kind, unsigned flags)
{
    end_message(image);
    image->message = image->size;
    put(image, kind, 1);
    put(image, 0, 2);
    put(image, flags, 1);
}

static void begin_header(struct image *image, unsigned attributes)
{
    image->header = image->size;
    PUT_THESE(image, "OHDR\x02");
    put(image, 1U | (attributes ? HEADER_HAS_ATTRIBUTE_LIMITS : 0U), 1);
    if (attributes) {
        put(image, attributes, 2);
        put(image, attributes / 2, 2);
    }
    image->length = image->size;
    put(image, 0, 2);
}

/* Gives the header's address. */
static uint64_t end_header(struct image *image)
{
    end_message(image);
    set_length(image, image->length, image->length + 2);
    put(image, header_checksum(image->bytes + image->header, image->size - image->header), 4);
    return image->address + image->header;
}

static uint64_t tile_count(const struct table *table)
{
    return divide_up(table->rows, table->tile_rows);
}

/* A tile's key is its corner. After the last comes the far corner of that. */
static void put_key(struct image *image, const struct table *table, uint64_t tile)
{
    bool last = tile == tile_count(table);
    put(image, last ? 0 : tile_bytes(table), 4);
    put(image, 0, 4); /* no filter is skipped */
    put(image, tile * table->tile_rows, 8);
    if (table->shape.rank)
        put(image, last ? table->width : 0, 8);
    put(image, last ? NUMBER_BYTES : 0, 8);
}

static uint64_t put_index(struct image *image, const struct table *table)
{
    size_t start = image->size;
    PUT_THESE(image, "TREE\x01\0");
    put(image, tile_count(table), 2);
    put(image, NO_ADDRESS, 8); /* its siblings */
    put(image, NO_ADDRESS, 8);
    for (uint64_t i = 0; i < tile_count(table); i++) {
        put_key(image, table, i);
        put(image, table->tiles[i], 8);
    }
    put_key(image, table, tile_count(table));
    put_zeros(image, start + node_bytes(&table->shape) - image->size);
    return image->address + start;
}

static void put_extent(struct image *image, const struct table *table, uint64_t rows, size_t size)
{
    put(image, rows, size);
    if (table->shape.rank)
        put(image, table->width, size);
}

static uint64_t put_table(struct image *image, const struct table *table)
{
    uint64_t index = table->rows ? put_index(image, table) : NO_ADDRESS;
    begin_header(image, 0);
    begin_message(image, MESSAGE_DATASPACE, 0);
    put(image, 2, 1);
    put(image, table->shape.rank + 1, 1);
    PUT_THESE(image, "\x01\x01"); /* it has limits, and is simple */
    put_extent(image, table, table->rows, 8);
    put_extent(image, table, H5S_UNLIMITED, 8);
    begin_message(image, MESSAGE_DATATYPE, CONSTANT);
    if (table->number == NUMBER_FLOAT)
        PUT_THESE(image, TYPE_FLOAT64);
    else
        PUT_THESE(image, TYPE_INT64);
    begin_message(image, MESSAGE_FILL, CONSTANT);
    PUT_THESE(image, "\x03\x0b"); /* tiles are allocated one by one, and there is no fill value */
    begin_message(image, MESSAGE_LAYOUT, 0);
    PUT_THESE(image, "\x03\x02");
    put(image, table->shape.rank + 2, 1);
    put(image, index, 8);
    put_extent(image, table, table->tile_rows, 4);
    put(image, NUMBER_BYTES, 4);
    return end_header(image);
}

static void begin_group(struct image *image, unsigned attributes)
{
    begin_header(image, attributes);
    begin_message(image, MESSAGE_LINK_INFO, 0);
    put(image, 0, 2);
    put(image, NO_ADDRESS, 8); /* no heap and no index: the links follow */
    put(image, NO_ADDRESS, 8);
    begin_message(image, MESSAGE_GROUP_INFO, CONSTANT);
    put(image, 0, 2);
}

static uint64_t end_group(struct image *image)
{
    begin_message(image, MESSAGE_NIL, 0);
    put_zeros(image, ROOM_BYTES);
    return end_header(image);
}

static void put_link(struct image *image, const char *name, uint64_t address)
{
    begin_message(image, MESSAGE_LINK, 0);
    PUT_THESE(image, "\x01\0");
    put(image, strlen(name), 1);
    put_bytes(image, name, strlen(name));
    put(image, address, 8);
}

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* Gives the group's address. */
static uint64_t put_group(struct image *image, const struct table_group *group,
                          struct table *const *tables)
{
    uint64_t addresses[MAX_TABLES];
    uint64_t subgroup = 0;
    for (size_t i = 0; i < group->count; i++)
        addresses[i] = put_table(image, tables[i]);
    if (group->subgroup) {
        begin_group(image, 0);
        subgroup = end_group(image);
    }
    begin_group(image, group->attributes);
    if (group->subgroup)
        put_link(image, group->subgroup, subgroup);
    for (size_t i = 0; i < group->count; i++)
        put_link(image, name_of(tables[i]->path), addresses[i]);
    return end_group(image);
}

/* Only HDF5 can put objects into space that has been freed. */
static bool can_encode(struct h5 *h5, const struct table_group *group, struct table *const *tables)
{
    bool ok = !h5->freed_space && header_suits_file(h5) &&
              (!group->subgroup || strlen(group->subgroup) <= MAX_NAME_BYTES);
    for (size_t i = 0; ok && i < group->count; i++)
        ok = tables[i]->shape.rank <= 1 && tile_count(tables[i]) <= NODE_TILES &&
             strlen(name_of(tables[i]->path)) <= MAX_NAME_BYTES;
    return ok;
}

/* HDF5 asks the driver where its space ends each time it needs more. */
static uint64_t allocate(struct h5 *h5, uint64_t size)
{
    h5->device.end += size;
    return h5->device.end - size;
}

static bool encode(struct h5 *h5, const struct table_group *group, struct table *const *tables,
                   hid_t links)
{
    for (size_t i = 0; i < group->count; i++) {
        struct table *table = tables[i];
        for (uint64_t k = 0; k < tile_count(table); k++)
            table->tiles[k] = allocate(h5, tile_bytes(table));
        table->first_tile = table->rows ? table->tiles[0] : 0;
        if (table->rows && !table_clear_padding(h5, table))
            return false;
    }
    struct image image;
    image.address = h5->device.end;
    image.size = image.message = 0;
    uint64_t address = put_group(&image, group, tables);
    pager_write(h5->device.pager, allocate(h5, image.size), image.size, image.bytes);
    /* A header that does not count its links has one, which this is to be. */
    HID_AUTO hid_t made = h5_open_at(h5->id, address);
    return (made >= 0 && H5Odecr_refcount(made) >= 0 &&
            H5Olink(made, h5->id, group->path, links, H5P_DEFAULT) >= 0) ||
           fail_h5("cannot create the group %s", group->path);
}

static bool create(struct h5 *h5, const struct table_group *group, hid_t links)
{
    HID_AUTO hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    if (group->attributes)
        H5Pset_attr_phase_change(creation, group->attributes, group->attributes / 2);
    HID_AUTO hid_t made = H5Gcreate2(h5->id, group->path, links, creation, H5P_DEFAULT);
    if (made < 0)
        return fail_h5("cannot create the group %s", group->path);
    HID_AUTO hid_t subgroup = group->subgroup ? group_create(made, group->subgroup) : 0;
    bool ok = subgroup >= 0;
    for (size_t i = 0; ok && i < group->count; i++)
        ok = table_add(h5, made, &group->tables[i]);
    return ok;
}

bool table_group_add(struct h5 *h5, const struct table_group *group)
{
    struct table *tables[MAX_TABLES];
    HID_AUTO hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, true);
    if (group->count > MAX_TABLES)
        return create(h5, group, links);
    for (size_t i = 0; i < group->count; i++)
        if (!(tables[i] = table_enter(h5, &group->tables[i])))
            return false;
    return can_encode(h5, group, tables) ? encode(h5, group, tables, links)
                                         : create(h5, group, links);
}
