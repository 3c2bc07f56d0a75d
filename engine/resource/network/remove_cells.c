/* Removing cells, which is refused while connections refer to them. */
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/connectivity.h"
#include "resource/placement/remove.h"

bsb_status bsb_placement_clear(bsb_engine *engine, bsb_handle *handle, const char *type,
                               bsb_chunks chunks, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = placement_to_write(&call, type, flags);
    bsb_chunks filter;
    return call_end(&call, set && chunks_normalize(call.scratch, chunks, &filter) &&
                               connectivity_check_unused(&call, type, &filter) &&
                               placement_remove_chunks(&call, set, &filter) &&
                               member_renew_etag(&call, set->path));
}

static bool truncate_chunk(struct call *call, struct placement *set, bsb_chunk id, uint64_t cells)
{
    struct placed_chunk *chunk;
    if (!placement_chunk(call, set, id, &chunk))
        return false;
    uint64_t had = chunk ? chunk->cells : 0;
    if (cells >= had)
        return rows_check(0, cells, had);
    const bsb_chunks only = {1, &id};
    return connectivity_check_unused_from(call, set->type, &only, cells) &&
           placement_shorten_chunk(call, set, chunk, cells) && member_renew_etag(call, set->path);
}

bsb_status bsb_placement_truncate(bsb_engine *engine, bsb_handle *handle, const char *type,
                                  bsb_chunk chunk, uint64_t cells, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = placement_to_write(&call, type, flags);
    return call_end(&call, set && truncate_chunk(&call, set, chunk, cells));
}

bsb_status bsb_placement_remove(bsb_engine *engine, bsb_handle *handle, const char *type,
                                unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = placement_to_write(&call, type, flags);
    return call_end(&call, set && connectivity_check_unused(&call, type, NULL) &&
                               placement_remove_chunks(&call, set, &(bsb_chunks){0}) &&
                               member_remove(&call, &placement_sets, type));
}
