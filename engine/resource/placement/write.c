/* Making placement sets, and adding cells to them. */
#include "resource/common/members.h"
#include "resource/placement/batch.h"
#include "scope/collective.h"

static bool create(struct call *call, const char *type)
{
    if (!member_check_new(call, &placement_sets, type, false) ||
        !member_prepare(call, &placement_sets, type))
        return false;
    const char *path = member_path(call, &placement_sets, type);
    HID_AUTO hid_t group = path ? group_create(h5_file(call->h5), path) : H5I_INVALID_HID;
    struct placement *set = group >= 0 ? placement_get(call, type) : NULL;
    if (!set)
        return false;
    set->listed = true;
    set->counters = counters_new(set, set->path, COUNTERS_PLACEMENT);
    return set->counters && placement_change(call, set) && etag_renew(group);
}

bsb_status bsb_placement_create(bsb_engine *engine, bsb_handle *handle, const char *type,
                                unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && create(&call, type));
}

struct request {
    const char *type;
    unsigned flags;
};

static bsb_status require_alone(bsb_engine *engine, void *user)
{
    const struct request *request = user;
    return bsb_placement_require(engine, NULL, request->type, request->flags | BSB_ALONE);
}

static bool set_is_there(bsb_engine *engine, void *user)
{
    const struct request *request = user;
    bool has;
    return bsb_placement_has(engine, NULL, request->type, &has) == BSB_OK && has;
}

bsb_status bsb_placement_require(bsb_engine *engine, bsb_handle *handle, const char *type,
                                 unsigned flags)
{
    if (is_collective(engine, flags))
        return collective_run(engine, handle, require_alone, set_is_there,
                              &(struct request){type, flags}, NULL, 0);
    struct call call = CALL(engine, handle);
    bool has;
    return call_end(&call, call_write(&call, flags) &&
                               member_has(&call, &placement_sets, type, &has) &&
                               (has || create(&call, type)));
}

bsb_status bsb_placement_append(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const bsb_batch *batch, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = placement_to_write(&call, type, flags);
    return call_end(&call, set && batch_store(&call, set, batch, true));
}

bsb_status bsb_placement_update(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const bsb_batch *batch, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = placement_to_write(&call, type, flags);
    return call_end(&call, set && batch_store(&call, set, batch, false) &&
                               member_renew_etag(&call, set->path));
}
