#include "base/names.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "resource/common/labels.h"
#include "resource/common/members.h"
#include "resource/morphology/morphology.h"
#include "resource/placement/selection.h"

static bool has_empty_list(struct json value)
{
    struct json_item item = {0};
    while (json_next(value, &item))
        if (has_empty_list(item.value))
            return true;
    return json_is(value, '[') && !item.value.start;
}

static bool parse_meta(const char *text, struct json *meta)
{
    *meta = (struct json){0};
    return !text || (text_check(text, "the metadata") &&
                     json_parse_object(text, "the metadata", BSB_EINVAL, meta) &&
                     (!has_empty_list(*meta) ||
                      fail(BSB_EINVAL, "the metadata holds an empty list, which BSB cannot load")));
}

/* Each branch's parent is the branch before it, or an ancestor of that. */
static bool check_order(const bsb_morphology *morphology)
{
    for (size_t i = 1; i < morphology->branch_count; i++) {
        int64_t ancestor = (int64_t)i - 1;
        while (ancestor > morphology->branches[i].parent)
            ancestor = morphology->branches[ancestor].parent;
        if (ancestor != morphology->branches[i].parent)
            return fail(BSB_EINVAL, "branch %zu of the morphology is not in depth-first order", i);
    }
    return true;
}

static bool check_properties(struct call *call, const bsb_names *properties)
{
    if (properties->count > ATTRIBUTE_MAX_NAMES)
        return fail(BSB_ELIMIT, "a morphology has at most %d properties", ATTRIBUTE_MAX_NAMES);
    bsb_names *sorted =
        names_check(properties, "a property") ? names_clone(call->scratch, properties) : NULL;
    /* Unlike labels, these are not stored as JSON, and so must be plain UTF-8. */
    for (size_t i = 0; sorted && i < sorted->count; i++)
        if (!text_check(sorted->names[i], "a property"))
            return false;
    if (sorted)
        names_sort(sorted);
    return sorted && (sorted->count == properties->count ||
                      fail(BSB_EINVAL, "a property of the morphology is named twice"));
}

static bool check(struct call *call, const bsb_morphology *morphology)
{
    return given(morphology, "the morphology") &&
           (!morphology->point_count || given(morphology->points, "the array of points")) &&
           (!morphology->branch_count || given(morphology->branches, "the array of branches")) &&
           check_properties(call, &morphology->properties) &&
           labelsets_check(&morphology->labelsets) &&
           morphology_check(morphology, "the morphology", BSB_EINVAL) && check_order(morphology);
}

static bool check_surrogates(struct call *call, const char *name, const bsb_morphology *morphology)
{
    if (call->flags & BSB_AS_STORED || !labelsets_have_surrogate(&morphology->labelsets))
        return true;
    if (!member_exists(call, &morphologies, name))
        return labelsets_allow_surrogate(NULL);
    const bsb_morphology *old = morphology_load(call, call->scratch, name);
    return old && labelsets_allow_surrogate(&old->labelsets);
}

struct part {
    const char *name;
    enum number number;
    size_t rows, width;
    const void *values;
};

/* Makes one of the two datasets, with the foreign attributes of the one that it `replaces`. */
static hid_t store_part(struct h5 *h5, hid_t group, bool replaces, struct part part)
{
    static const char *const own_attributes[] = {"labels", "properties", NULL};
    HID_AUTO hid_t kept = replaces ? attributes_keep(group, part.name, own_attributes) : 0;
    if (kept < 0 ||
        (replaces && link_exists(group, part.name) && !link_delete(h5, group, part.name)))
        return H5I_INVALID_HID;
    hid_t dataset = table_store(group, part.name, part.number, part.rows, part.width, part.values);
    if (dataset < 0 || attributes_restore(kept, dataset))
        return dataset;
    h5_cleanup(&dataset);
    return H5I_INVALID_HID;
}

/* A group that exists stays, with whatever others have put in it. */
static bool store(struct call *call, const char *path, const bsb_morphology *morphology)
{
    static const char *const corners_of_2022[] = {"ldc", "mdc", "meta:ldc", "meta:mdc"};
    bool replaces = call->flags & BSB_OVERWRITE && link_exists(h5_file(call->h5), path);
    if (replaces)
        tables_forget(call->h5);
    const char *labels = labelsets_format(call->scratch, &morphology->labelsets);
    HID_AUTO hid_t group = (replaces ? group_open : group_create)(h5_file(call->h5), path);
    bool ok = labels && group >= 0 && etag_renew(group);
    for (size_t i = 0; ok && replaces && i < COUNT_OF(corners_of_2022); i++)
        ok = attribute_remove(group, corners_of_2022[i]);
    if (!ok)
        return false;
    HID_AUTO hid_t data =
        store_part(call->h5, group, replaces,
                   (struct part){"data", NUMBER_FLOAT, morphology->point_count,
                                 morphology_width(morphology), morphology->points});
    if (data < 0 || !attribute_set_text(data, "labels", labels) ||
        !attribute_set_names(data, "properties", &morphology->properties))
        return false;
    HID_AUTO hid_t graph = store_part(
        call->h5, group, replaces,
        (struct part){"graph", NUMBER_INTEGER, morphology->branch_count, 2, morphology->branches});
    call->rows_added = morphology->point_count;
    return graph >= 0;
}

static bool save(struct call *call, const char *name, const bsb_morphology *morphology,
                 const char *text)
{
    struct json meta;
    if (!member_check_new(call, &morphologies, name, true) || !check(call, morphology) ||
        !check_surrogates(call, name, morphology) || !parse_meta(text, &meta))
        return false;
    const char *path = member_path(call, &morphologies, name);
    if (path && call->flags & BSB_META_LATER && !member_exists(call, &morphologies, name))
        return member_prepare(call, &morphologies, name) && store(call, path, morphology);
    const char *entry = morphology_describe(call->scratch, meta, name, morphology);
    struct morphology_index *index = path && entry ? morphology_index_change(call) : NULL;
    return index && member_prepare(call, &morphologies, name) && store(call, path, morphology) &&
           morphology_index_set(index, name, entry);
}

bsb_status bsb_morphology_save(bsb_engine *engine, bsb_handle *handle, const char *name,
                               const bsb_morphology *morphology, const char *meta, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && save(&call, name, morphology, meta));
}

static bool set_meta(struct call *call, const char *name, const char *text)
{
    static const char *const kept[] = {"name", "ldc", "mdc"};
    struct json meta;
    if (!member_check_exists(call, &morphologies, name) || !given(text, "the metadata") ||
        !parse_meta(text, &meta))
        return false;
    const char *old = morphology_meta(call, call->scratch, name);
    for (size_t i = 0; old && text && i < COUNT_OF(kept); i++) {
        struct json value = json_member(json_of(old), kept[i]);
        if (value.start && !json_member(meta, kept[i]).start) {
            const char *copy = pool_span(call->scratch, value.start, (size_t)json_length(value));
            text = copy ? json_with(call->scratch, meta, kept[i], copy) : NULL;
            meta = json_of(text);
        }
    }
    text = old && text ? pool_span(call->scratch, meta.start, (size_t)json_length(meta)) : NULL;
    struct morphology_index *index = text ? morphology_index_change(call) : NULL;
    const char *path = index ? member_path(call, &morphologies, name) : NULL;
    return path && morphology_index_set(index, name, text) && member_renew_etag(call, path);
}

bsb_status bsb_morphology_set_meta(bsb_engine *engine, bsb_handle *handle, const char *name,
                                   const char *meta, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && set_meta(&call, name, meta));
}

/* A chunk's list counts even if no cell picks the entry, since BSB loads all that it names. */
static bool check_unused(struct call *call, const char *name)
{
    if (!member_check_exists(call, &morphologies, name))
        return false;
    const bsb_names *types =
        call->flags & BSB_FORCE ? &(bsb_names){0} : members_of(call, &placement_sets);
    for (size_t i = 0; types && i < types->count; i++) {
        struct selection *all = selection_get(call, &(bsb_cells){.type = types->names[i]});
        if (!all || !selection_morphologies(call, all))
            return false;
        if (map_find_text(all->morphology_numbers, name))
            return fail(BSB_EINUSE, "cells of type '%s' have the morphology '%s'", types->names[i],
                        name);
    }
    return types != NULL;
}

bsb_status bsb_morphology_check_unused(bsb_engine *engine, bsb_handle *handle, const char *name)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call) && check_unused(&call, name));
}

static bool rename_morphology(struct call *call, const char *name, const char *new_name)
{
    if (!check_unused(call, name) || !member_check_new(call, &morphologies, new_name, true))
        return false;
    if (strcmp(name, new_name) == 0)
        return true;
    const char *old = morphology_meta(call, call->scratch, name);
    const char *meta = old ? meta_with_name(call->scratch, json_of(old), new_name) : NULL;
    struct morphology_index *index = meta ? morphology_index_change(call) : NULL;
    return index && member_rename(call, &morphologies, name, new_name) &&
           morphology_index_set(index, name, NULL) && morphology_index_set(index, new_name, meta);
}

bsb_status bsb_morphology_rename(bsb_engine *engine, bsb_handle *handle, const char *name,
                                 const char *new_name, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && rename_morphology(&call, name, new_name));
}

bsb_status bsb_morphology_remove(bsb_engine *engine, bsb_handle *handle, const char *name,
                                 unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct morphology_index *index = call_write(&call, flags) && check_unused(&call, name)
                                         ? morphology_index_change(&call)
                                         : NULL;
    return call_end(&call, index && member_remove(&call, &morphologies, name) &&
                               morphology_index_set(index, name, NULL));
}
