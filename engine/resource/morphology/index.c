#include "h5/attribute.h"
#include "h5/blob.h"
#include "h5/patch.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/morphology/morphology.h"

#include <math.h>

static const char *const corner_names[] = {"ldc", "mdc"};

static const char *load_text(struct call *call, void *owner)
{
    struct blob blob;
    HID_AUTO hid_t dataset = H5Dopen2(h5_file(call->h5), MORPHOLOGY_INDEX, H5P_DEFAULT);
    if (dataset < 0)
        h5_open_error(h5_file(call->h5), MORPHOLOGY_INDEX);
    if (dataset < 0 || !blob_describe(owner, call->h5, dataset, &blob))
        return NULL;
    char *text = pool_array(owner, blob.size + 1, 1);
    return text && blob_read(call->h5, &blob, 0, blob.size, text) ? text : NULL;
}

static bool load(struct call *call, struct morphology_index *index)
{
    index->entries = map_new(index, sizeof(struct json));
    index->stored = link_exists(h5_file(call->h5), MORPHOLOGY_INDEX);
    const char *text = index->stored ? load_text(call, index) : "{}";
    struct json json;
    if (!index->entries || !text || !json_parse_object(text, MORPHOLOGY_INDEX, BSB_ECORRUPT, &json))
        return false;
    for (struct json_item item = {0}; json_next(json, &item);) {
        POOL_AUTO char *name = json_string(NULL, item.key);
        struct json *entry = name ? map_require_text(index->entries, name) : NULL;
        if (!entry)
            return false;
        *entry = item.value;
    }
    return true;
}

struct morphology_index *morphology_index_get(struct call *call)
{
    struct morphology_index *index = catalog_object(call->catalog, MORPHOLOGY_INDEX);
    if (index)
        return index;
    index = pool_new(call->scratch, struct morphology_index);
    return index && load(call, index)
               ? catalog_put(call->catalog, CATALOG_OBJECTS, MORPHOLOGY_INDEX,
                             strlen(MORPHOLOGY_INDEX), index)
               : NULL;
}

bool morphology_index_set(struct morphology_index *index, const char *name, const char *meta)
{
    if (!meta) {
        map_remove(index->entries, map_find_text(index->entries, name));
        return true;
    }
    struct json *entry = map_require_text(index->entries, name);
    if (entry)
        *entry = json_of(pool_text(entry, meta));
    return entry && entry->start;
}

static bool flush(struct call *call, void *item)
{
    const struct morphology_index *index = item;
    struct text text = {.owner = call->scratch};
    text_append(&text, "{", 1);
    map_each (const struct json, entry, index->entries) {
        text_append(&text, ", ", text.length > 1 ? 2 : 0);
        json_append_string(&text, map_key(index->entries, entry));
        text_append(&text, ": ", 2);
        text_append(&text, entry->start, (size_t)json_length(*entry));
    }
    text_append(&text, "}", 1);
    return text_finish(&text) &&
           patch_dataset(call->h5, h5_file(call->h5), MORPHOLOGY_INDEX, text.bytes);
}

struct morphology_index *morphology_index_change(struct call *call)
{
    struct morphology_index *index = morphology_index_get(call);
    const bsb_names *names = !index          ? NULL
                             : index->stored ? &(bsb_names){0}
                                             : members_of(call, &morphologies);
    for (size_t i = 0; names && i < names->count; i++) {
        const char *meta = morphology_meta(call, call->scratch, names->names[i]);
        if (!meta || !morphology_index_set(index, names->names[i], meta))
            return NULL;
    }
    if (!names || !change_begin(call))
        return NULL;
    index->stored = true;
    return catalog_mark(call->catalog, MORPHOLOGY_INDEX, flush) ? index : NULL;
}

char *meta_with_name(void *owner, struct json meta, const char *name)
{
    struct text text = {0};
    json_append_string(&text, name);
    POOL_AUTO char *quoted = text_finish(&text);
    return quoted ? json_with(owner, meta, "name", quoted) : NULL;
}

/* BSB marks an array with a last element, and gives a morphology without points a bare NaN. */
static char *with_corner(void *owner, char *meta, const char *name, const double *xyz)
{
    POOL_AUTO char *old = meta;
    struct text text = {0};
    for (int axis = 0; xyz && axis < 3; axis++) {
        text_format(&text, axis ? ", " : "[");
        json_append_double(&text, xyz[axis]);
    }
    text_format(&text, xyz ? ", \"__ndarray__\"]" : "NaN");
    POOL_AUTO char *value = text_finish(&text);
    return old && value ? json_with(owner, json_of(old), name, value) : NULL;
}

char *morphology_describe(void *owner, struct json meta, const char *name,
                          const bsb_morphology *morphology)
{
    double corners[2][3] = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < morphology->point_count; i++) {
        const double *point = morphology->points + i * morphology_width(morphology);
        for (int axis = 0; axis < 3; axis++) {
            if (point[axis] < corners[0][axis] || isnan(point[axis]))
                corners[0][axis] = point[axis];
            if (point[axis] > corners[1][axis] || isnan(point[axis]))
                corners[1][axis] = point[axis];
        }
    }
    char *text = meta_with_name(owner, meta, name);
    for (int i = 0; i < 2; i++)
        text =
            with_corner(owner, text, corner_names[i], morphology->point_count ? corners[i] : NULL);
    return text;
}

/* Files from 2022 keep the corners in attributes of the group. */
static char *describe_unindexed(struct call *call, void *owner, const char *name)
{
    POOL_AUTO bsb_morphology *morphology = morphology_load(call, NULL, name);
    const char *path = member_path(call, &morphologies, name);
    HID_AUTO hid_t group =
        morphology && path ? group_open(h5_file(call->h5), path) : H5I_INVALID_HID;
    char *meta = group >= 0 ? morphology_describe(owner, (struct json){0}, name, morphology) : NULL;
    for (size_t i = 0; meta && i < 4; i++) {
        const char *attribute = call_format(call, i < 2 ? "%s" : "meta:%s", corner_names[i % 2]);
        double *xyz;
        size_t count;
        if (!attribute ||
            !attribute_numbers(morphology, group, attribute, H5T_NATIVE_DOUBLE, &xyz, &count))
            return NULL;
        if (count == 3)
            meta = with_corner(owner, meta, corner_names[i % 2], xyz);
    }
    return meta;
}

char *morphology_meta(struct call *call, void *owner, const char *name)
{
    const struct morphology_index *index = morphology_index_get(call);
    const struct json *entry = index ? map_find_text(index->entries, name) : NULL;
    if (!entry)
        return index ? describe_unindexed(call, owner, name) : NULL;
    if (json_is(*entry, '{'))
        return pool_span(owner, entry->start, (size_t)json_length(*entry));
    error_set(BSB_ECORRUPT, "the entry '%s' of " MORPHOLOGY_INDEX " is not an object", name);
    return NULL;
}
