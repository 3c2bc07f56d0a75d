/* Making, emptying and removing connectivity sets. */
#include "base/names.h"
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/connectivity.h"
#include "scope/collective.h"

static bool check_type(struct call *call, const char *type)
{
    return text_check(type, "the cell type") &&
           (call->flags & BSB_FORCE || member_check_exists(call, &placement_sets, type));
}

/* Gives the set empty directions and counters. */
static bool reset(struct call *call, struct connectivity *set)
{
    pending_drop(call, set);
    set->counters = counters_new(set, set->path, COUNTERS_CONNECTIVITY);
    struct touch *touch = touch_member(call->store->touches, set->path, true);
    bool ok = touch && set->counters && connectivity_change(call, set);
    if (ok)
        touch->whole = true;
    for (bsb_direction direction = BSB_OUT; ok && direction <= BSB_INC; direction++) {
        const char *path = call_format(call, "%s/%s", set->path, direction_names[direction]);
        map_clear(set->locals[direction]);
        HID_AUTO hid_t group =
            path && link_remove(call->h5, path) ? group_create(h5_file(call->h5), path) : -1;
        ok = group >= 0;
    }
    return ok && member_renew_etag(call, set->path);
}

static bool create(struct call *call, const char *tag, const char *pre, const char *post)
{
    if (!member_check_new(call, &connectivity_sets, tag, false) || !check_type(call, pre) ||
        !check_type(call, post) || !member_prepare(call, &connectivity_sets, tag))
        return false;
    const char *path = member_path(call, &connectivity_sets, tag);
    HID_AUTO hid_t group = path ? group_create(h5_file(call->h5), path) : H5I_INVALID_HID;
    if (group < 0 || !attribute_set_text(group, "pre", pre) ||
        !attribute_set_text(group, "post", post))
        return false;
    struct connectivity *set = connectivity_get(call, tag);
    return set && reset(call, set);
}

bsb_status bsb_connectivity_create(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                   const char *pre, const char *post, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && create(&call, tag, pre, post));
}

static bool require(struct call *call, const char *tag, const char *pre, const char *post)
{
    bool has;
    if (!member_has(call, &connectivity_sets, tag, &has))
        return false;
    if (!has)
        return create(call, tag, pre, post);
    const struct connectivity *set = connectivity_get(call, tag);
    return set && given(pre, "the cell type") && given(post, "the cell type") &&
           ((strcmp(set->types[END_PRE], pre) == 0 && strcmp(set->types[END_POST], post) == 0) ||
            fail(BSB_EEXIST, "the connectivity set '%s' joins '%s' to '%s', not '%s' to '%s'", tag,
                 set->types[END_PRE], set->types[END_POST], pre, post));
}

struct request {
    const char *tag, *pre, *post;
    unsigned flags;
};

static bsb_status require_alone(bsb_engine *engine, void *user)
{
    const struct request *request = user;
    return bsb_connectivity_require(engine, NULL, request->tag, request->pre, request->post,
                                    request->flags | BSB_ALONE);
}

static bool set_is_there(bsb_engine *engine, void *user)
{
    const struct request *request = user;
    bool has;
    return bsb_connectivity_has(engine, NULL, request->tag, &has) == BSB_OK && has;
}

bsb_status bsb_connectivity_require(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                    const char *pre, const char *post, unsigned flags)
{
    if (is_collective(engine, flags))
        return collective_run(engine, handle, require_alone, set_is_there,
                              &(struct request){tag, pre, post, flags}, NULL, 0);
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && require(&call, tag, pre, post));
}

/* The network's counters rose with the set's, so they fall by them, whatever state the rows are in.
 */
static bool clear(struct call *call, struct connectivity *set)
{
    struct counters *total = network_counters(call);
    struct counters *own = total ? connectivity_counters(call, set) : NULL;
    const bsb_chunk_stats *stats = own ? counters_list(call->scratch, own) : NULL;
    bool ok = stats && change_begin(call);
    for (size_t i = 0; ok && i < stats->count; i++) {
        const bsb_chunk_stat *stat = &stats->chunks[i];
        ok = counters_add(total, stat->chunk, COUNT_INC, -stat->inc) &&
             counters_add(total, stat->chunk, COUNT_OUT, -stat->out);
    }
    return ok && reset(call, set);
}

static bsb_status empty_set(struct call *call, const char *tag, unsigned flags, bool remove)
{
    struct connectivity *set = call_write(call, flags) ? connectivity_get(call, tag) : NULL;
    return call_end(call, set && clear(call, set) &&
                              (!remove || member_remove(call, &connectivity_sets, tag)));
}

bsb_status bsb_connectivity_clear(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                  unsigned flags)
{
    return empty_set(&CALL(engine, handle), tag, flags, false);
}

bsb_status bsb_connectivity_remove(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                   unsigned flags)
{
    return empty_set(&CALL(engine, handle), tag, flags, true);
}
