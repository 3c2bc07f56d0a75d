#include "resource/connectivity/plan.h"

#include "base/hash.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/placement/selection.h"

#include <stdlib.h>

/* Offsets are added while the rows are still in the processor's cache. */
enum { STEP_ROWS = 8192 };

void locations_offset(bsb_location *locations, uint64_t count, uint64_t offset)
{
    if (!offset)
        return;
#pragma GCC unroll 8
    for (uint64_t i = 0; i < count; i++)
        locations[i].cell = (int64_t)((uint64_t)locations[i].cell + offset);
}

static int compare_pairs(const void *first, const void *second)
{
    const struct planned_block *a = first;
    const struct planned_block *b = second;
    enum end partner = !local_end(a->local->direction);
    return ORDER(a->chunks[partner], b->chunks[partner]);
}

static bool add_blocks(struct connection_plan *plan, const struct local_chunk *local,
                       const bsb_chunks *partners)
{
    size_t first = plan->count;
    if (!pool_reserve(plan, &plan->blocks, first + map_count(local->blocks), sizeof *plan->blocks))
        return false;
    enum end end = local_end(local->direction);
    map_each (const struct stored_block, stored, local->blocks) {
        if (!chunks_select(partners, stored->partner))
            continue;
        struct planned_block *block = &plan->blocks[plan->count++];
        *block =
            (struct planned_block){.rows = stored->rows, .local = local, .start = stored->start};
        block->chunks[end] = local->id;
        block->chunks[!end] = stored->partner;
    }
    qsort(plan->blocks + first, plan->count - first, sizeof *plan->blocks, compare_pairs);
    for (size_t i = first; i < plan->count; i++) {
        plan->blocks[i].first_row = plan->rows;
        plan->rows += plan->blocks[i].rows;
    }
    return true;
}

/* A chunk or a type that has no cells gets the offset 0, so its ids show as they are stored. */
static bool add_offsets(struct call *call, struct connection_plan *plan, enum end end,
                        const char *type, bsb_chunks filter)
{
    if (!plan->count || !member_exists(call, &placement_sets, type))
        return true;
    const struct selection *selection = selection_get(call, &(bsb_cells){type, .chunks = filter});
    if (!selection)
        return false;
    for (size_t i = 0; i < plan->count; i++) {
        struct planned_block *block = &plan->blocks[i];
        size_t low = 0;
        for (size_t high = selection->run_count; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (selection->runs[middle].chunk->id < block->chunks[end])
                low = middle + 1;
            else
                high = middle;
        }
        if (low < selection->run_count && selection->runs[low].chunk->id == block->chunks[end])
            block->offsets[end] = selection->runs[low].first_row;
    }
    return true;
}

static bool build(struct call *call, struct connection_plan *plan, struct connectivity *set,
                  const bsb_connections *connections)
{
    bsb_direction direction = connections->direction;
    bsb_chunks filters[2];
    if (!chunks_normalize(call->scratch, connections->from, &filters[END_PRE]) ||
        !chunks_normalize(call->scratch, connections->to, &filters[END_POST]))
        return false;
    bsb_chunks locals = filters[local_end(direction)];
    bool ok = locals.ids || connectivity_list_locals(call, set, direction, &locals);
    for (size_t i = 0; ok && i < locals.count; i++) {
        const struct local_chunk *local = connectivity_local(call, set, direction, locals.ids[i]);
        ok = local && add_blocks(plan, local, &filters[!local_end(direction)]);
    }
    for (enum end end = END_PRE; ok && end <= END_POST; end++)
        ok = connections->numbering == BSB_CHUNK_IDS ||
             add_offsets(call, plan, end, set->types[end],
                         connections->numbering == BSB_FILTERED_IDS ? filters[end]
                                                                    : (bsb_chunks){0});
    return ok;
}

const struct connection_plan *connection_plan_get(struct call *call,
                                                  const bsb_connections *connections)
{
    if (!given(connections, "the selection") || !direction_check(connections->direction) ||
        ((unsigned)connections->numbering > BSB_FILTERED_IDS &&
         !fail(BSB_EINVAL, "there is no numbering %d", connections->numbering)))
        return NULL;
    struct connectivity *set = connectivity_get_settled(call, connections->tag);
    if (!set)
        return NULL;
    struct text key = {.owner = call->scratch};
    text_append(&key, set->tag, strlen(set->tag) + 1);
    text_append(&key, (char[]){(char)connections->direction, (char)connections->numbering}, 2);
    key_add_chunks(&key, &connections->from);
    key_add_chunks(&key, &connections->to);
    if (!text_finish(&key))
        return NULL;

    struct connection_plan *plan =
        catalog_find(call->catalog, CATALOG_CONNECTION_PLANS, key.bytes, key.length);
    if (plan)
        return plan;
    plan = pool_new(call->scratch, struct connection_plan);
    return plan && build(call, plan, set, connections)
               ? catalog_put(call->catalog, CATALOG_CONNECTION_PLANS, key.bytes, key.length, plan)
               : NULL;
}

/* How many of `count` rows from `first`, which is in `block`, follow each other in its tables. */
static uint64_t adjoining_rows(const struct planned_block *block, uint64_t first, uint64_t count)
{
    while (block->first_row + block->rows < first + count && block[1].local == block->local &&
           block[1].start == block->start + block->rows)
        block++;
    return min_u64(count, block->first_row + block->rows - first);
}

bool connection_plan_read(struct call *call, const struct connection_plan *plan, enum end end,
                          uint64_t first, uint64_t count, bsb_location *locations)
{
    for (uint64_t rows; locations && count; first += rows, count -= rows, locations += rows) {
        const struct planned_block *block =
            &plan->blocks[find_floor(plan->blocks, plan->count, sizeof *block, first)];
        uint64_t skipped = first - block->first_row;
        struct table *table = local_table(call, block->local, end);
        rows = adjoining_rows(block, first, min_u64(count, STEP_ROWS));
        if (!table ||
            !table_read(call->h5, table, NUMBER_INTEGER, block->start + skipped, rows, locations))
            return false;
        for (uint64_t done = 0, part; done < rows; done += part, skipped = 0, block++) {
            part = min_u64(rows - done, block->rows - skipped);
            locations_offset(locations + done, part, block->offsets[end]);
        }
    }
    return true;
}

bool connection_plan_hash(struct call *call, const struct connection_plan *plan, uint64_t *hash)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct planned_block *block = &plan->blocks[i];
        const struct table *table = local_table(call, block->local, END_PRE);
        if (!table)
            return false;
        uint64_t facts[] = {block->rows,       block->chunks[0],  block->chunks[1],
                            block->offsets[0], block->offsets[1], table->first_tile};
        *hash = hash_bytes(*hash, facts, sizeof facts);
    }
    return true;
}
