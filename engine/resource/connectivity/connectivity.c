#include "resource/connectivity/connectivity.h"

#include "base/util.h"
#include "h5/attribute.h"
#include "h5/small_group.h"
#include "resource/common/members.h"
#include "resource/common/root.h"

#include <stdio.h>

const char *const direction_names[] = {[BSB_OUT] = "out", [BSB_INC] = "inc"};
const bsb_shape location_shape = {1, {3}};

bool direction_check(bsb_direction direction)
{
    return (unsigned)direction <= BSB_INC ||
           fail(BSB_EINVAL, "there is no direction %d", direction);
}

static bool load(struct call *call, void *item, const char *path, const char *name)
{
    struct connectivity *set = item;
    *set = (struct connectivity){.tag = name,
                                 .path = path,
                                 .locals = {map_new(set, sizeof(struct local_chunk)),
                                            map_new(set, sizeof(struct local_chunk))},
                                 .pending = map_new(set, sizeof(struct pending))};
    HID_AUTO hid_t group = group_open(h5_file(call->h5), path);
    return group >= 0 && set->locals[BSB_OUT] && set->locals[BSB_INC] && set->pending &&
           attribute_text(set, group, "pre", &set->types[END_PRE]) &&
           attribute_text(set, group, "post", &set->types[END_POST]) &&
           ((set->types[END_PRE] && set->types[END_POST]) ||
            fail(BSB_ECORRUPT, "%s lacks the attribute pre or post", path));
}

struct connectivity *connectivity_get(struct call *call, const char *tag)
{
    return member_get(call, &connectivity_sets, tag, sizeof(struct connectivity), load);
}

struct connectivity *connectivity_get_settled(struct call *call, const char *tag)
{
    struct connectivity *set = connectivity_get(call, tag);
    return set && pending_store(call, set) ? set : NULL;
}

bool connectivity_list_locals(struct call *call, const struct connectivity *set,
                              bsb_direction direction, bsb_chunks *chunks)
{
    const char *path = direction_check(direction)
                           ? call_format(call, "%s/%s", set->path, direction_names[direction])
                           : NULL;
    return path && chunks_list(call->scratch, h5_file(call->h5), path, chunks);
}

struct table *local_table(struct call *call, const struct local_chunk *local, enum end end)
{
    struct table *table = table_open(call->h5, local->tables[end]);
    return table && table_expect(table, NUMBER_INTEGER, &location_shape) ? table : NULL;
}

static bool count_rows(struct call *call, struct local_chunk *local)
{
    const struct table *pre = local_table(call, local, END_PRE);
    const struct table *post = pre ? local_table(call, local, END_POST) : NULL;
    if (!post)
        return false;
    local->rows = pre->rows;
    return pre->rows == post->rows ||
           fail(BSB_ECORRUPT, "%s has %" PRIu64 " rows, but %s has %" PRIu64, pre->path, pre->rows,
                post->path, post->rows);
}

static bool index_blocks(struct call *call, struct local_chunk *local, struct map *blocks)
{
    GROUP_READER_AUTO struct group_reader group = {call->h5, .path = local->path};
    POOL_AUTO int16_t *list = NULL;
    size_t numbers;
    if (!count_rows(call, local))
        return false;
    if (!group_read_int16s(NULL, &group, "chunk_list", &list, &numbers))
        return false;
    if (numbers % 3 || (local->rows && !numbers))
        return fail(BSB_ECORRUPT, "attribute chunk_list of %s is not a list of chunks",
                    local->path);
    struct stored_block *previous = NULL;
    for (size_t i = 0; i < numbers; i += 3) {
        bsb_chunk partner = chunk_pack(&list[i]);
        char name[24];
        int64_t start = -1;
        snprintf(name, sizeof name, CHUNK_FORMAT, partner);
        if (!group_read_integer(&group, name, &start))
            return false;
        if (map_find(blocks, &partner, sizeof partner))
            return fail(BSB_ECORRUPT, "%s lists the partner %s twice", local->path, name);
        if ((uint64_t)start > local->rows || (previous ? (uint64_t)start < previous->start : start))
            return fail(BSB_ECORRUPT,
                        "the block of partner %s in %s starts at row %" PRId64 " of %" PRIu64
                        ", out of order or range",
                        name, local->path, start, local->rows);
        struct stored_block *block = map_require(blocks, &partner, sizeof partner);
        if (!block)
            return false;
        *block =
            (struct stored_block){partner, (uint64_t)start, .rows = local->rows - (uint64_t)start};
        if (previous)
            previous->rows = block->start - previous->start;
        previous = block;
    }
    return true;
}

struct local_chunk *connectivity_local(struct call *call, struct connectivity *set,
                                       bsb_direction direction, bsb_chunk id)
{
    struct local_chunk *local = map_require(set->locals[direction], &id, sizeof id);
    if (!local || local->blocks)
        return local;
    const char *path =
        pool_format(local, "%s/%s/" CHUNK_FORMAT, set->path, direction_names[direction], id);
    struct map *blocks = map_new(local, sizeof(struct stored_block));
    if (path && blocks) {
        bool exists = small_group_exists(call->h5, path);
        *local = (struct local_chunk){id, direction, path, .is_new = !exists};
        local->tables[local_end(direction)] = pool_format(local, "%s/local_locs", path);
        local->tables[!local_end(direction)] = pool_format(local, "%s/global_locs", path);
    }
    if (local->tables[END_PRE] && local->tables[END_POST] &&
        (local->is_new || index_blocks(call, local, blocks))) {
        local->blocks = blocks;
        return local;
    }
    map_remove(set->locals[direction], local);
    return NULL;
}

struct counters *connectivity_counters(struct call *call, struct connectivity *set)
{
    if (!set->counters)
        set->counters = counters_load(set, call->h5, set->path, COUNTERS_CONNECTIVITY);
    return set->counters;
}

static bool flush(struct call *call, void *item)
{
    struct connectivity *set = item;
    HID_AUTO hid_t group = group_open(h5_file(call->h5), set->path);
    return group >= 0 && pending_store(call, set) &&
           counters_store(&set->counters, call->h5, group);
}

bool connectivity_change(struct call *call, struct connectivity *set)
{
    return connectivity_counters(call, set) && change_begin(call) &&
           catalog_mark(call->catalog, set->path, flush);
}

/* Whether a connection has its local end at this cell of the chunk, or at a later one. */
static bool reaches(struct call *call, const struct local_chunk *local, uint64_t first_cell,
                    bool *found)
{
    bsb_location ends[1024];
    *found = !first_cell && (local->rows || local->waiting);
    for (uint64_t row = 0; !*found && row < local->rows; row += COUNT_OF(ends)) {
        uint64_t count = min_u64(local->rows - row, COUNT_OF(ends));
        struct table *table = local_table(call, local, local_end(local->direction));
        if (!table || !table_read(call->h5, table, NUMBER_INTEGER, row, count, ends))
            return false;
        for (uint64_t i = 0; i < count; i++)
            *found |= ends[i].cell >= (int64_t)first_cell;
    }
    return true;
}

static bool check_side_unused(struct call *call, struct connectivity *set, bsb_direction direction,
                              const bsb_chunks *chunks, uint64_t first_cell)
{
    const char *type = set->types[local_end(direction)];
    if (!chunks)
        return fail(BSB_EINUSE, "the connectivity set '%s' names the type '%s'", set->tag, type);
    bsb_chunks ids = *chunks;
    if (((!ids.ids || first_cell) && !pending_store(call, set)) ||
        (!ids.ids && !connectivity_list_locals(call, set, direction, &ids)))
        return false;
    for (size_t i = 0; i < ids.count; i++) {
        const struct local_chunk *local = connectivity_local(call, set, direction, ids.ids[i]);
        bool used;
        if (!local || !reaches(call, local, first_cell, &used))
            return false;
        if (used)
            return fail(BSB_EINUSE,
                        "cells of type '%s' in chunk " CHUNK_FORMAT " have connections in '%s'",
                        type, local->id, set->tag);
    }
    return true;
}

bool connectivity_check_unused_from(struct call *call, const char *type, const bsb_chunks *chunks,
                                    uint64_t first_cell)
{
    if (call->flags & BSB_FORCE)
        return true;
    const bsb_names *tags = members_of(call, &connectivity_sets);
    for (size_t i = 0; tags && i < tags->count; i++) {
        struct connectivity *set = connectivity_get(call, tags->names[i]);
        if (!set)
            return false;
        for (bsb_direction direction = BSB_OUT; direction <= BSB_INC; direction++)
            if ((!type || strcmp(set->types[local_end(direction)], type) == 0) &&
                !check_side_unused(call, set, direction, chunks, first_cell))
                return false;
    }
    return tags != NULL;
}
