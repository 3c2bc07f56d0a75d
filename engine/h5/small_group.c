#include "h5/small_group.h"

#include "base/pool.h"
#include "h5/attribute.h"
#include "h5/group.h"

/* A chunk's tables and attributes are mostly wanted one after the other. */
struct last_group {
    char *path; /* or NULL */
    bool is_decoded;
    struct group_header group;
    struct header header;
};

static bool has_path(const struct last_group *last, const char *path, size_t length)
{
    return last->path && strlen(last->path) == length && memcmp(last->path, path, length) == 0;
}

/* HDF5 may have taken the header over since it was decoded. */
static const struct group_header *last_decoded(struct h5 *h5)
{
    const struct last_group *last = h5->last_group;
    bool holds = last->is_decoded && h5_owns_header(h5, last->header.blocks[0].start);
    return holds ? &last->group : NULL;
}

static uint64_t find_header(struct h5 *h5, const char *path)
{
    const char *slash = strrchr(path, '/');
    bool is_member = has_path(h5->last_group, path, (size_t)(slash - path));
    const struct group_header *parent = is_member ? last_decoded(h5) : NULL;
    return parent ? group_header_link(parent, slash + 1) : link_target(h5, path);
}

const struct group_header *small_group_decode(struct h5 *h5, const char *path, size_t length)
{
    if (!length || !h5_owns_header(h5, NO_ADDRESS))
        return NULL;
    if (!h5->last_group) {
        h5->last_group = pool_raw(NULL, 1, sizeof *h5->last_group);
        if (!h5->last_group)
            return NULL;
        memset(h5->last_group, 0, offsetof(struct last_group, group));
    }
    struct last_group *last = h5->last_group;
    if (!has_path(last, path, length)) {
        char *own = pool_span(last, path, length);
        uint64_t address = own ? find_header(h5, own) : NO_ADDRESS;
        pool_free(last->path);
        last->path = own;
        last->is_decoded = h5_decode_header(h5, address, &last->header) &&
                           group_header_decode(&last->header, &last->group);
    }
    return last_decoded(h5);
}

static const struct group_header *decode(struct h5 *h5, const char *path)
{
    return small_group_decode(h5, path, strlen(path));
}

bool small_group_exists(struct h5 *h5, const char *path)
{
    return decode(h5, path) || link_exists(h5_file(h5), path);
}

bool small_group_list(void *owner, struct h5 *h5, const char *path, bsb_names *names)
{
    const struct group_header *group = decode(h5, path);
    *names = (bsb_names){0};
    if (group && !group->link_count)
        return true;
    return collection_list(owner, h5_file(h5), &(struct collection){.path = path}, names);
}

/* ---- Attributes ---- */

static bool open_group(struct group_reader *reader)
{
    if (reader->id <= 0)
        reader->id = group_open(h5_file(reader->h5), reader->path);
    return reader->id >= 0;
}

void group_reader_close(struct group_reader *reader)
{
    h5_cleanup(&reader->id);
}

static const void *decode_integers(const struct group_reader *reader, const char *name, size_t size,
                                   size_t *count)
{
    const struct group_header *group = decode(reader->h5, reader->path);
    const struct attribute_message *attribute = group ? group_header_attribute(group, name) : NULL;
    return attribute ? attribute_decode_integers(attribute, size, count) : NULL;
}

bool group_read_integer(struct group_reader *reader, const char *name, int64_t *value)
{
    size_t count;
    const void *bytes = decode_integers(reader, name, sizeof *value, &count);
    if (!bytes || count != 1)
        return open_group(reader) && attribute_integer(reader->id, name, value);
    memcpy(value, bytes, sizeof *value);
    return true;
}

bool group_read_int16s(void *owner, struct group_reader *reader, const char *name, int16_t **values,
                       size_t *count)
{
    const void *bytes = decode_integers(reader, name, sizeof **values, count);
    if (!bytes)
        return open_group(reader) &&
               attribute_numbers(owner, reader->id, name, H5T_NATIVE_INT16, values, count);
    *values = pool_copy(owner, bytes, *count, sizeof **values);
    return *values != NULL;
}

bool group_read_names(void *owner, struct group_reader *reader, const char *name, bsb_names *names)
{
    const struct group_header *group = decode(reader->h5, reader->path);
    *names = (bsb_names){0};
    if (group && !group_header_attribute(group, name))
        return true;
    return open_group(reader) && attribute_names(owner, reader->id, name, names);
}

static bool update_header(struct h5 *h5, const char *path, const struct integers *attributes,
                          size_t count)
{
    if (!decode(h5, path))
        return false;
    struct last_group *last = h5->last_group;
    pool_free(last->path);
    last->path = NULL;
    return attributes_update(h5_space(h5), &last->header, attributes, count);
}

bool small_group_set_integers(struct h5 *h5, const char *path, const struct integers *attributes,
                              size_t count)
{
    if (!count || update_header(h5, path, attributes, count))
        return true;
    HID_AUTO hid_t group = group_open(h5_file(h5), path);
    bool ok = group >= 0;
    for (const struct integers *one = attributes; ok && one < attributes + count; one++)
        ok = one->triples ? attribute_set_numbers(group, one->name, H5T_NATIVE_INT16, 2,
                                                  (hsize_t[]){one->rows, 3}, one->triples)
                          : attribute_set_integer(group, one->name, one->one);
    return ok;
}
