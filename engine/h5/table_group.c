/* HDF5 takes several times as long to make a chunk's objects as to write its rows. So their headers
 * and indices are encoded here, in one piece at the end of the file, and HDF5 only links to it. */
#include "h5/table_group.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/small_group.h"
#include "header/dataset.h"

enum { MAX_TABLES = ENCODER_BYTES / MAX_ENCODED_DATASET_BYTES - 1, MAX_NAME_BYTES = 32 };

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

static struct link link_to(const char *name, uint64_t address)
{
    return (struct link){{(const unsigned char *)name, strlen(name), false}, address};
}

static uint64_t encode_table(struct encoder *encoder, const struct table *table)
{
    struct dataset_header dataset = {.is_float = table->number == NUMBER_FLOAT,
                                     .rank = table->shape.rank + 1,
                                     .rows = table->rows,
                                     .width = table->width,
                                     .chunk_rows = table->tile_rows,
                                     .chunk_count = band_count(table)};
    memcpy(dataset.chunks, table->tiles, dataset.chunk_count * sizeof *table->tiles);
    return dataset_header_encode(encoder, &dataset);
}

/* Gives the group's address. */
static uint64_t encode_group(struct h5 *h5, const struct table_group *group,
                             struct table *const *tables)
{
    struct link links[MAX_TABLES + 1];
    size_t count = 0;
    struct encoder encoder;
    encoder_start(&encoder, h5->device.end);
    for (size_t i = 0; i < group->count; i++)
        tables[i]->header = encode_table(&encoder, tables[i]);
    if (group->subgroup)
        links[count++] = link_to(group->subgroup, group_header_encode(&encoder, links, 0, 0));
    for (size_t i = 0; i < group->count; i++)
        links[count++] = link_to(name_of(tables[i]->path), tables[i]->header);
    unsigned attribute_limit = group->attribute_count ? FEW_ATTRIBUTES : 0;
    uint64_t address = group_header_encode(&encoder, links, count, attribute_limit);
    space_allocate(h5_space(h5), encoder.size);
    encoder_store(&encoder, h5_space(h5));
    return address;
}

static bool can_encode(struct h5 *h5, const struct table_group *group, struct table *const *tables)
{
    bool ok = h5_owns_header(h5, NO_ADDRESS) &&
              (!group->subgroup || strlen(group->subgroup) <= MAX_NAME_BYTES);
    for (size_t i = 0; ok && i < group->count; i++)
        ok = tables[i]->shape.rank <= 1 && band_count(tables[i]) <= NODE_CHUNKS &&
             strlen(name_of(tables[i]->path)) <= MAX_NAME_BYTES;
    return ok;
}

static bool encode_attributes(struct h5 *h5, const struct table_group *group, uint64_t address)
{
    struct header header;
    return h5_decode_header(h5, address, &header) &&
           attributes_update(h5_space(h5), &header, group->attributes, group->attribute_count);
}

static bool encode(struct h5 *h5, const struct table_group *group, struct table *const *tables,
                   hid_t links)
{
    for (size_t i = 0; i < group->count; i++)
        if (!table_take_tiles(h5, tables[i], 0))
            return false;
    uint64_t address = encode_group(h5, group, tables);
    bool complete = !group->attribute_count || encode_attributes(h5, group, address);
    /* A header that does not count its links has one, which this is to be. */
    HID_AUTO hid_t made = h5_open_at(h5_file(h5), address);
    if (made < 0 || H5Odecr_refcount(made) < 0 ||
        H5Olink(made, h5_file(h5), group->path, links, H5P_DEFAULT) < 0)
        return fail_h5("cannot create the group %s", group->path);
    return complete ||
           small_group_set_integers(h5, group->path, group->attributes, group->attribute_count);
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
           small_group_set_integers(h5, group->path, group->attributes, group->attribute_count);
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
