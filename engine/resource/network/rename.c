/* Renaming sets, which connectivity sets refer to by name.
 *
 * The catalog knows a set by its path, so it gets a new entry. That takes over the old one, whose
 * counters and labels the scope may have yet to store. */
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/connectivity/connectivity.h"
#include "resource/placement/placement.h"

/* BSB 8 repeats a set's name in `attribute`. */
static bool move_set(struct call *call, const struct collection *collection, const char *name,
                     const char *new_name, const char *attribute)
{
    const char *path = member_path(call, collection, new_name);
    const char *old_path = member_path(call, collection, name);
    if (!path || !old_path || !member_rename(call, collection, name, new_name))
        return false;
    touch_move(call->store->touches, old_path, path);
    HID_AUTO hid_t group = group_open(h5_file(call->h5), path);
    return group >= 0 &&
           (!attribute_exists(group, attribute) || attribute_set_text(group, attribute, new_name));
}

static bool follow_type(struct call *call, const char *tag, const char *type, const char *new_type)
{
    static const char *const attributes[] = {[END_PRE] = "pre", [END_POST] = "post"};
    struct connectivity *set = connectivity_get(call, tag);
    for (enum end end = END_PRE; set && end <= END_POST; end++) {
        if (strcmp(set->types[end], type) != 0)
            continue;
        const char *kept = pool_text(set, new_type);
        HID_AUTO hid_t group = group_open(h5_file(call->h5), set->path);
        if (!kept || group < 0 || !connectivity_change(call, set) ||
            !attribute_set_text(group, attributes[end], kept) || !etag_renew(group))
            return false;
        set->types[end] = kept;
    }
    return set != NULL;
}

static bool rename_placement(struct call *call, const char *type, const char *new_type)
{
    struct placement *old = placement_get(call, type);
    if (!old || !placement_change(call, old))
        return false;
    pool_move(call->scratch, old);
    struct placement *set = move_set(call, &placement_sets, type, new_type, "cell_type")
                                ? placement_get(call, new_type)
                                : NULL;
    if (!set)
        return false;
    pool_move(set, old);
    set->counters = old->counters;
    set->labels = old->labels;
    const bsb_names *tags =
        placement_change(call, set) ? members_of(call, &connectivity_sets) : NULL;
    for (size_t i = 0; tags && i < tags->count; i++)
        if (!follow_type(call, tags->names[i], type, new_type))
            return false;
    return tags != NULL;
}

static bool rename_connectivity(struct call *call, const char *tag, const char *new_tag)
{
    struct connectivity *old = connectivity_get_settled(call, tag);
    if (!old || !connectivity_change(call, old))
        return false;
    pool_move(call->scratch, old);
    struct connectivity *set = move_set(call, &connectivity_sets, tag, new_tag, "tag")
                                   ? connectivity_get(call, new_tag)
                                   : NULL;
    if (!set)
        return false;
    pool_move(set, old);
    set->counters = old->counters;
    return connectivity_change(call, set);
}

static bool may_rename(struct call *call, const struct collection *collection, const char *name,
                       const char *new_name, unsigned flags)
{
    return call_write(call, flags) && member_check_exists(call, collection, name) &&
           member_check_new(call, collection, new_name, false);
}

bsb_status bsb_placement_rename(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const char *new_type, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, may_rename(&call, &placement_sets, type, new_type, flags) &&
                               rename_placement(&call, type, new_type));
}

bsb_status bsb_connectivity_rename(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                   const char *new_tag, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, may_rename(&call, &connectivity_sets, tag, new_tag, flags) &&
                               rename_connectivity(&call, tag, new_tag));
}
