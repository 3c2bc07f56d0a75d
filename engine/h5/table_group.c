/* HDF5 takes several times as long to make a chunk's objects as to write its rows. So their headers
 * and indices are encoded here, in one piece at the end of the file, and HDF5 only links to it. */
#include "h5/table_group.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/image.h"

enum { MAX_TABLE_BYTES = 3000, MAX_TABLES = IMAGE_BYTES / MAX_TABLE_BYTES - 1 };
enum { MAX_NAME_BYTES = 32, CONSTANT = 0x01 };
/* Free room in the group's header, from which HDF5 can go on to its attributes. */
enum { ROOM_BYTES = 64 };

/* Where a header, and the length of its messages, begin in the image. */
struct open_header {
    size_t start, length;
};

static struct open_header begin_header(struct image *image, bool has_attributes)
{
    size_t start = image->size;
    PUT_THESE(image, "OHDR\x02");
    put(image, 1U | (has_attributes ? HEADER_HAS_ATTRIBUTE_LIMITS : 0U), 1);
    if (has_attributes) {
        put(image, FEW_ATTRIBUTES, 2);
        put(image, FEW_ATTRIBUTES / 2, 2);
    }
    put(image, 0, 2);
    return (struct open_header){start, image->size - 2};
}

/* Gives the header's address. */
static uint64_t end_header(struct image *image, struct open_header header)
{
    end_message(image);
    set_length(image, header.length, header.length + 2);
    put_checksum(image, header.start);
    return image->address + header.start;
}

static uint64_t put_node(struct image *image, const struct table *table)
{
    size_t start = image->size;
    put_index(image, table);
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
    uint64_t index = table->rows ? put_node(image, table) : NO_ADDRESS;
    struct open_header header = begin_header(image, false);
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
    return end_header(image, header);
}

static struct open_header begin_group(struct image *image, bool has_attributes)
{
    struct open_header header = begin_header(image, has_attributes);
    begin_message(image, MESSAGE_LINK_INFO, 0);
    put(image, 0, 2);
    put(image, NO_ADDRESS, 8); /* no heap and no index: the links follow */
    put(image, NO_ADDRESS, 8);
    begin_message(image, MESSAGE_GROUP_INFO, CONSTANT);
    put(image, 0, 2);
    return header;
}

static uint64_t end_group(struct image *image, struct open_header header)
{
    begin_message(image, MESSAGE_NIL, 0);
    put_zeros(image, ROOM_BYTES);
    return end_header(image, header);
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
    for (size_t i = 0; i < group->count; i++)
        tables[i]->header = put_table(image, tables[i]);
    uint64_t subgroup = group->subgroup ? end_group(image, begin_group(image, false)) : 0;
    struct open_header header = begin_group(image, group->attribute_count);
    if (group->subgroup)
        put_link(image, group->subgroup, subgroup);
    for (size_t i = 0; i < group->count; i++)
        put_link(image, name_of(tables[i]->path), tables[i]->header);
    return end_group(image, header);
}

/* Only HDF5 can put objects into space that has been freed. */
static bool can_encode(struct h5 *h5, const struct table_group *group, struct table *const *tables)
{
    bool ok = !h5->freed_space && header_suits_file(h5) &&
              (!group->subgroup || strlen(group->subgroup) <= MAX_NAME_BYTES);
    for (size_t i = 0; ok && i < group->count; i++)
        ok = tables[i]->shape.rank <= 1 && band_count(tables[i]) <= NODE_TILES &&
             strlen(name_of(tables[i]->path)) <= MAX_NAME_BYTES;
    return ok;
}

static bool encode(struct h5 *h5, const struct table_group *group, struct table *const *tables,
                   hid_t links)
{
    for (size_t i = 0; i < group->count; i++)
        if (!tiles_take(h5, tables[i], 0))
            return false;
    struct image image;
    image_start(&image, h5->device.end);
    uint64_t address = put_group(&image, group, tables);
    pager_write(h5->device.pager, space_take(h5, image.size), image.size, image.bytes);
    bool complete = !group->attribute_count ||
                    attributes_amend(h5, address, group->attributes, group->attribute_count);
    /* A header that does not count its links has one, which this is to be. */
    HID_AUTO hid_t made = h5_open_at(h5_file(h5), address);
    if (made < 0 || H5Odecr_refcount(made) < 0 ||
        H5Olink(made, h5_file(h5), group->path, links, H5P_DEFAULT) < 0)
        return fail_h5("cannot create the group %s", group->path);
    return complete ||
           attributes_set_integers(h5, group->path, group->attributes, group->attribute_count);
}

static bool create(struct h5 *h5, const struct table_group *group, hid_t links)
{
    HID_AUTO hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    if (group->attribute_count)
        H5Pset_attr_phase_change(creation, FEW_ATTRIBUTES, FEW_ATTRIBUTES / 2);
    HID_AUTO hid_t made = H5Gcreate2(h5_file(h5), group->path, links, creation, H5P_DEFAULT);
    if (made < 0)
        return fail_h5("cannot create the group %s", group->path);
    HID_AUTO hid_t subgroup = group->subgroup ? group_create(made, group->subgroup) : 0;
    bool ok = subgroup >= 0;
    for (size_t i = 0; ok && i < group->count; i++)
        ok = table_add(h5, made, &group->tables[i]);
    return ok &&
           attributes_set_integers(h5, group->path, group->attributes, group->attribute_count);
}

bool table_group_add(struct h5 *h5, const struct table_group *group)
{
    struct table *tables[MAX_TABLES];
    HID_AUTO hid_t links = group->makes_parent ? H5Pcreate(H5P_LINK_CREATE) : H5P_DEFAULT;
    if (group->makes_parent)
        H5Pset_create_intermediate_group(links, true);
    if (group->count > MAX_TABLES)
        return create(h5, group, links);
    for (size_t i = 0; i < group->count; i++)
        if (!(tables[i] = table_enter(h5, &group->tables[i])))
            return false;
    return can_encode(h5, group, tables) ? encode(h5, group, tables, links)
                                         : create(h5, group, links);
}
