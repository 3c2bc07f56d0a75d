/* Removing one connection, from both places where it is stored. */
#include "base/util.h"
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/connectivity.h"

/* A connection's row among those of one local chunk. */
struct place {
    struct local_chunk *local;
    struct stored_block *block;
    uint64_t row;
};

static bool holds(struct call *call, const struct place *place, enum end end,
                  const bsb_location *wanted, bool *equal)
{
    bsb_location found;
    struct table *table = local_table(call, place->local, end);
    if (!table || !table_read(call->h5, table, NUMBER_INTEGER, place->row, 1, &found))
        return false;
    *equal = memcmp(&found, wanted, sizeof found) == 0;
    return true;
}

static bool find_latest(struct call *call, struct connectivity *set, bsb_direction direction,
                        const bsb_chunk pair[2], const bsb_location ends[2], struct place *place)
{
    enum end end = local_end(direction);
    if (!(place->local = connectivity_local(call, set, direction, pair[end])))
        return false;
    place->block = map_find(place->local->blocks, &pair[!end], sizeof *pair);
    for (uint64_t i = place->block ? place->block->rows : 0; i-- > 0;) {
        bool equal;
        place->row = place->block->start + i;
        if (!holds(call, place, END_PRE, &ends[END_PRE], &equal) ||
            (equal && !holds(call, place, END_POST, &ends[END_POST], &equal)))
            return false;
        if (equal)
            return true;
    }
    return fail(BSB_ENOENT, "%s has no such connection", set->path);
}

static bool remove_row(struct call *call, struct connectivity *set, const struct place *place)
{
    struct local_chunk *local = place->local;
    enum count kind = count_of(local->direction);
    struct counters *total = network_counters(call);
    if (!total || !counters_add(total, local->id, kind, -1) ||
        !counters_set(set->counters, local->id, kind, (int64_t)local->rows - 1))
        return false;
    if (local->rows == 1) {
        bool removed = link_remove(call->h5, local->path);
        map_remove(set->locals[local->direction], local);
        return removed;
    }
    for (enum end end = END_PRE; end <= END_POST; end++) {
        struct table *table = local_table(call, local, end);
        if (!table || !table_remove_rows(call->h5, table, place->row, 1))
            return false;
    }
    HID_AUTO hid_t group = group_open(h5_file(call->h5), local->path);
    const char *name = call_format(call, CHUNK_FORMAT, place->block->partner);
    bool emptied = --place->block->rows == 0;
    if (emptied)
        map_remove(local->blocks, place->block);
    return group >= 0 && name && (!emptied || attribute_remove(group, name)) &&
           local_store_index(call, local, emptied);
}

bsb_status bsb_disconnect_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                 bsb_chunk pre_chunk, bsb_chunk post_chunk, bsb_location pre,
                                 bsb_location post, unsigned flags)
{
    struct call call = CALL(engine, handle);
    const bsb_chunk pair[] = {pre_chunk, post_chunk};
    const bsb_location ends[] = {pre, post};
    struct place out;
    struct place inc;
    struct connectivity *set =
        call_write(&call, flags) ? connectivity_get_settled(&call, tag) : NULL;
    return call_end(&call, set && find_latest(&call, set, BSB_OUT, pair, ends, &out) &&
                               find_latest(&call, set, BSB_INC, pair, ends, &inc) &&
                               connectivity_change(&call, set) && remove_row(&call, set, &out) &&
                               remove_row(&call, set, &inc) && member_renew_etag(&call, set->path));
}
