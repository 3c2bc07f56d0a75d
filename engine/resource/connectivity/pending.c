/* New connections wait in memory, because adding to a block moves all later rows of its chunk.
 *
 * 1. The counters and each chunk's list of partners already include what is pending.
 * 2. Whoever reads a set's tables stores its pending rows first.
 * 3. Storing them changes nothing that a caller can see, so a call that only does that, and is then
 *    refused, does not doom its scope. */
#include "base/util.h"
#include "h5/file.h"
#include "h5/small_group.h"
#include "h5/table_group.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/connectivity.h"

#include <stdio.h>

enum { MAX_PENDING_ROWS = 1 << 21 };

bool pending_check(struct call *call, struct connectivity *set, const bsb_chunk (*pairs)[2],
                   size_t count)
{
    POOL_AUTO struct map *added = map_new(NULL, sizeof(size_t));
    for (size_t i = 0; added && i < 2 * count; i++) {
        bsb_direction direction = i % 2 ? BSB_INC : BSB_OUT;
        const bsb_chunk *pair = pairs[i / 2];
        enum end end = local_end(direction);
        struct local_chunk *local = connectivity_local(call, set, direction, pair[end]);
        size_t *more = local ? map_require(added, &local, sizeof(void *)) : NULL;
        if (!more)
            return false;
        if (!map_find(local->blocks, &pair[!end], sizeof *pair) &&
            map_count(local->blocks) + ++*more > MAX_PARTNERS)
            return fail(BSB_ELIMIT,
                        "%s would have over %d partner chunks, which the format cannot "
                        "list; use larger chunks",
                        local->path, MAX_PARTNERS);
    }
    return added != NULL;
}

/* The attributes of a local chunk that have to be stored, once its pending rows are. */
struct changes {
    uint64_t rows;
    size_t count;
    struct integers attributes[];
};

static struct changes *list_changes(const struct local_chunk *local, bool list_changed)
{
    size_t count = map_count(local->blocks);
    struct changes *changes =
        pool_array(NULL, 1, sizeof *changes + (count + 1) * sizeof *changes->attributes);
    int16_t *list = changes ? pool_raw(changes, count, sizeof(int16_t[3])) : NULL;
    if (!list) {
        pool_free(changes);
        return NULL;
    }
    int16_t *next = list;
    map_each (const struct stored_block, block, local->blocks) {
        if (block->is_new || block->start != changes->rows) {
            struct integers *start = &changes->attributes[changes->count++];
            snprintf(start->name, sizeof start->name, CHUNK_FORMAT, block->partner);
            start->one = (int64_t)changes->rows;
        }
        list_changed |= block->is_new;
        changes->rows += block->rows + (block->pending ? block->pending->rows : 0);
        bsb_chunk_coordinates(block->partner, next);
        next += 3;
    }
    if (list_changed)
        changes->attributes[changes->count++] =
            (struct integers){"chunk_list", .rows = count, .triples = list};
    return changes;
}

static void note_stored(struct local_chunk *local)
{
    local->rows = 0;
    local->is_new = false;
    map_each (struct stored_block, block, local->blocks) {
        *block = (struct stored_block){block->partner, local->rows,
                                       .rows = block->rows +
                                               (block->pending ? block->pending->rows : 0)};
        local->rows += block->rows;
    }
}

static bool create_local(struct call *call, const struct local_chunk *local,
                         const struct changes *changes)
{
    struct table_plan tables[2];
    for (enum end end = END_PRE; end <= END_POST; end++)
        tables[end] = (struct table_plan){local->tables[end], NUMBER_INTEGER, location_shape,
                                          changes->rows, changes->rows};
    return table_group_add(call->h5,
                           &(struct table_group){local->path, COUNT_OF(tables), tables,
                                                 .attribute_count = changes->count,
                                                 changes->attributes, .makes_parent = true});
}

static bool store_end(struct call *call, const struct local_chunk *local, enum end end,
                      struct stored_block *const *blocks, uint64_t rows, struct gathered *gathered)
{
    struct table *table = local_table(call, local, end);
    if (!table ||
        !(table->rows ? table_grow(call->h5, table, rows)
                      : table_replace(call->h5, table, NUMBER_INTEGER, &location_shape, rows)))
        return false;
    /* From the last block back, so that no row is overwritten before it has moved. */
    for (size_t i = map_count(local->blocks); i-- > 0;) {
        const struct stored_block *block = blocks[i];
        const struct pending *pending = block->pending;
        if (pending) {
            rows -= pending->rows;
            if (pending->ends[end] && !table_gather(call->h5, table, NUMBER_INTEGER, rows,
                                                    pending->rows, pending->ends[end], gathered))
                return false;
        }
        rows -= block->rows;
        if (rows != block->start && !table_shift(call->h5, table, block->start, block->rows, rows))
            return false;
    }
    return true;
}

bool local_store_index(struct call *call, struct local_chunk *local, bool lost_one)
{
    POOL_AUTO struct changes *changes = list_changes(local, lost_one);
    note_stored(local);
    return changes &&
           small_group_set_integers(call->h5, local->path, changes->attributes, changes->count);
}

static bool store_local(struct call *call, struct local_chunk *local, struct gathered *gathered)
{
    POOL_AUTO struct changes *changes = list_changes(local, false);
    struct stored_block **blocks =
        changes ? pool_raw(changes, map_count(local->blocks), sizeof(void *)) : NULL;
    if (!blocks)
        return false;
    size_t count = 0;
    map_each (struct stored_block, block, local->blocks)
        blocks[count++] = block;
    if ((local->is_new && !create_local(call, local, changes)) ||
        !store_end(call, local, END_PRE, blocks, changes->rows, gathered) ||
        !store_end(call, local, END_POST, blocks, changes->rows, gathered) ||
        (!local->is_new &&
         !small_group_set_integers(call->h5, local->path, changes->attributes, changes->count)))
        return false;
    note_stored(local);
    return true;
}

void pending_drop(struct call *call, struct connectivity *set)
{
    struct network *network = set->pending_rows ? network_get(call) : NULL;
    if (network)
        network->pending_rows -= set->pending_rows;
    set->pending_rows = 0;
    set->waiting = NULL;
    map_clear(set->pending);
}

bool pending_store(struct call *call, struct connectivity *set)
{
    if (!set->waiting)
        return true;
    POOL_AUTO struct gathered *gathered = pool_new(NULL, struct gathered);
    bool ok = gathered != NULL;
    for (struct local_chunk *local = set->waiting; ok && local; local = local->next_waiting) {
        local->waiting = false;
        ok = store_local(call, local, gathered);
    }
    ok = ok && pager_write_gathered(call->h5->device.pager, gathered);
    if (ok)
        pending_drop(call, set);
    call->changing |= !ok;
    return ok;
}

static bool make_room(struct call *call, struct network *network, uint64_t rows)
{
    if (network->pending_rows + rows <= MAX_PENDING_ROWS)
        return true;
    device_widen_cache(h5_file(call->h5));
    const bsb_names *tags = members_of(call, &connectivity_sets);
    bool ok = tags != NULL;
    for (size_t i = 0; ok && network->pending_rows && i < tags->count; i++) {
        const char *path = member_path(call, &connectivity_sets, tags->names[i]);
        struct connectivity *set = path ? catalog_object(call->catalog, path) : NULL;
        ok = path && (!set || pending_store(call, set));
    }
    return ok && h5_reopen(call->h5);
}

static bool grow(struct pending *pending, uint64_t rows)
{
    for (enum end end = END_PRE; end <= END_POST; end++)
        if (!pool_reserve(pending, &pending->ends[end], pending->rows + rows, sizeof(bsb_location)))
            return false;
    return true;
}

static bool queue_block(struct call *call, struct connectivity *set, bsb_direction direction,
                        const bsb_chunk pair[2], const struct pending *pending, uint64_t rows)
{
    enum end end = local_end(direction);
    struct local_chunk *local = connectivity_local(call, set, direction, pair[end]);
    struct counters *total = local ? network_counters(call) : NULL;
    if (!total)
        return false;
    struct stored_block *block = map_find(local->blocks, &pair[!end], sizeof *pair);
    if (!block && (block = map_require(local->blocks, &pair[!end], sizeof *pair)))
        *block = (struct stored_block){pair[!end], .is_new = true};
    if (!block)
        return false;
    uint64_t end_row = block->is_new ? local->rows : block->start + block->rows;
    if (!block->pending &&
        !touch_rows(call->store->touches, set->path,
                    (struct touched_chunk){local->id, direction, end_row, false}))
        return false;
    block->pending = pending;
    if (!local->waiting) {
        /* Whatever the counter said, it is exact from here on. */
        if (!counters_set(set->counters, local->id, count_of(direction), (int64_t)local->rows))
            return false;
        local->waiting = true;
        local->next_waiting = set->waiting;
        set->waiting = local;
    }
    return counters_add(set->counters, local->id, count_of(direction), (int64_t)rows) &&
           counters_add(total, local->id, count_of(direction), (int64_t)rows);
}

bool pending_add(struct call *call, struct connectivity *set, const bsb_chunk pair[2],
                 uint64_t rows, bsb_location *ends[2])
{
    struct network *network = network_get(call);
    if (!network || (ends && !make_room(call, network, rows)))
        return false;
    struct pending *pending = map_require(set->pending, pair, sizeof(bsb_chunk[2]));
    if (!pending || (ends && !grow(pending, rows)))
        return false;
    for (enum end end = END_PRE; ends && end <= END_POST; end++)
        ends[end] = pending->ends[end] + pending->rows;
    pending->rows += rows;
    set->pending_rows += rows;
    network->pending_rows += rows;
    call->rows_added += rows;
    return queue_block(call, set, BSB_OUT, pair, pending, rows) &&
           queue_block(call, set, BSB_INC, pair, pending, rows);
}
