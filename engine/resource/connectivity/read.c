#include "base/util.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/plan.h"

static struct connectivity *read_set(struct call *call, const char *tag)
{
    return call_read(call) ? connectivity_get_settled(call, tag) : NULL;
}

static const struct connection_plan *read_plan(struct call *call,
                                               const bsb_connections *connections)
{
    return call_read(call) ? connection_plan_get(call, connections) : NULL;
}

/* Blocks and counts do not depend on the placement sets, so do not read those. */
static const struct connection_plan *read_stored_plan(struct call *call,
                                                      const bsb_connections *connections)
{
    if (!connections)
        return read_plan(call, NULL);
    bsb_connections stored = *connections;
    stored.numbering = BSB_CHUNK_IDS;
    return read_plan(call, &stored);
}

bsb_status bsb_connectivity_list(bsb_engine *engine, bsb_handle *handle, bsb_names **tags)
{
    struct call call = CALL_FOR(engine, handle, tags);
    return call_end(&call, call_read(&call) && members_give(&call, &connectivity_sets));
}

bsb_status bsb_connectivity_has(bsb_engine *engine, bsb_handle *handle, const char *tag, bool *has)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call) && member_has(&call, &connectivity_sets, tag, has));
}

bsb_status bsb_connectivity_describe(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                     bsb_connectivity_info **info)
{
    struct call call = CALL_FOR(engine, handle, info);
    const struct connectivity *set = call_read(&call) ? connectivity_get(&call, tag) : NULL;
    bsb_connectivity_info *result = set ? call_result(&call, bsb_connectivity_info) : NULL;
    return call_end(&call, result && (result->pre = pool_text(result, set->types[END_PRE])) &&
                               (result->post = pool_text(result, set->types[END_POST])));
}

bsb_status bsb_connectivity_local_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                         bsb_direction direction, bsb_chunks **chunks)
{
    struct call call = CALL_FOR(engine, handle, chunks);
    const struct connectivity *set = read_set(&call, tag);
    bsb_chunks found;
    return call_end(&call, set && connectivity_list_locals(&call, set, direction, &found) &&
                               call_give(&call, chunks_clone(call.scratch, &found)));
}

static bool list_partners(struct call *call, const struct local_chunk *local)
{
    bsb_chunk *ids = pool_raw(call->scratch, map_count(local->blocks), sizeof *ids);
    bsb_chunks partners = {0, ids};
    if (!ids)
        return false;
    map_each (const struct stored_block, block, local->blocks)
        ids[partners.count++] = block->partner;
    return call_give(call, chunks_clone(call->scratch, &partners));
}

bsb_status bsb_connectivity_partner_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                                           bsb_direction direction, bsb_chunk local,
                                           bsb_chunks **chunks)
{
    struct call call = CALL_FOR(engine, handle, chunks);
    struct connectivity *set = read_set(&call, tag);
    const struct local_chunk *found =
        set && direction_check(direction) ? connectivity_local(&call, set, direction, local) : NULL;
    return call_end(&call, found && list_partners(&call, found));
}

static bool list_blocks(struct call *call, const struct connection_plan *plan)
{
    bsb_blocks *result = call_result(call, bsb_blocks);
    bsb_block *blocks = result ? pool_raw(result, plan->count, sizeof *blocks) : NULL;
    if (!blocks)
        return false;
    for (size_t i = 0; i < plan->count; i++) {
        const struct planned_block *block = &plan->blocks[i];
        blocks[i] = (bsb_block){block->chunks[END_PRE], block->chunks[END_POST], block->first_row,
                                block->rows};
    }
    *result = (bsb_blocks){plan->count, blocks};
    return true;
}

bsb_status bsb_connectivity_blocks(bsb_engine *engine, bsb_handle *handle,
                                   const bsb_connections *connections, bsb_blocks **blocks)
{
    struct call call = CALL_FOR(engine, handle, blocks);
    const struct connection_plan *plan = read_stored_plan(&call, connections);
    return call_end(&call, plan && list_blocks(&call, plan));
}

bsb_status bsb_connectivity_count(bsb_engine *engine, bsb_handle *handle,
                                  const bsb_connections *connections, uint64_t *count)
{
    struct call call = CALL(engine, handle);
    const struct connection_plan *plan = read_stored_plan(&call, connections);
    bool ok = plan && given(count, "the count pointer");
    if (ok)
        *count = plan->rows;
    return call_end(&call, ok);
}

bsb_status bsb_connectivity_fingerprint(bsb_engine *engine, bsb_handle *handle,
                                        const bsb_connections *connections, uint64_t *fingerprint)
{
    struct call call = CALL(engine, handle);
    const struct connection_plan *plan = read_plan(&call, connections);
    const char *path = plan ? member_path(&call, &connectivity_sets, connections->tag) : NULL;
    return call_end(&call, path && given(fingerprint, "the fingerprint pointer") &&
                               member_etag(&call, path, fingerprint) &&
                               connection_plan_hash(&call, plan, fingerprint));
}

bsb_status bsb_connectivity_read(bsb_engine *engine, bsb_handle *handle,
                                 const bsb_connections *connections, uint64_t first, uint64_t count,
                                 bsb_location *pre, bsb_location *post)
{
    struct call call = CALL(engine, handle);
    const struct connection_plan *plan = read_plan(&call, connections);
    return call_end(&call, plan && rows_check(first, count, plan->rows) &&
                               connection_plan_read(&call, plan, END_PRE, first, count, pre) &&
                               connection_plan_read(&call, plan, END_POST, first, count, post));
}
