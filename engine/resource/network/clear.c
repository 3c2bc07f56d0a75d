/* Removing all placement sets, or all connectivity sets. */
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/connectivity.h"
#include "scope/collective.h"

/* Zeroes the counters of one kind. A chunk that is left with nothing is dropped. */
static bool zero_counters(struct call *call, bool cells)
{
    struct counters *total = network_counters(call);
    const bsb_chunk_stats *stats = total ? counters_list(call->scratch, total) : NULL;
    bool ok = stats && change_begin(call);
    for (size_t i = 0; ok && i < stats->count; i++) {
        const bsb_chunk_stat *stat = &stats->chunks[i];
        if (cells && !stat->inc && !stat->out)
            counters_remove(total, stat->chunk);
        else if (cells)
            ok = counters_set(total, stat->chunk, COUNT_CELLS, 0);
        else
            ok = counters_set(total, stat->chunk, COUNT_INC, 0) &&
                 counters_set(total, stat->chunk, COUNT_OUT, 0);
    }
    return ok;
}

static bsb_status clear_placement_alone(bsb_engine *engine, void *flags)
{
    return bsb_clear_placement(engine, NULL, *(unsigned *)flags | BSB_ALONE);
}

bsb_status bsb_clear_placement(bsb_engine *engine, bsb_handle *handle, unsigned flags)
{
    if (is_collective(engine, flags))
        return collective_run(engine, handle, clear_placement_alone, NULL, &flags, NULL, 0);
    struct call call = CALL(engine, handle);
    bool ok = call_write(&call, flags);
    call_subject(&call, placement_sets.path);
    call.changes_cells = true;
    return call_end(&call, ok && connectivity_check_unused(&call, NULL, &(bsb_chunks){0}) &&
                               zero_counters(&call, true) &&
                               members_clear(&call, &placement_sets) &&
                               network_forget_chunk_size(&call));
}

static bsb_status clear_connectivity_alone(bsb_engine *engine, void *flags)
{
    return bsb_clear_connectivity(engine, NULL, *(unsigned *)flags | BSB_ALONE);
}

bsb_status bsb_clear_connectivity(bsb_engine *engine, bsb_handle *handle, unsigned flags)
{
    if (is_collective(engine, flags))
        return collective_run(engine, handle, clear_connectivity_alone, NULL, &flags, NULL, 0);
    struct call call = CALL(engine, handle);
    bool ok = call_write(&call, flags);
    call_subject(&call, connectivity_sets.path);
    ok = ok && zero_counters(&call, false) && members_clear(&call, &connectivity_sets);
    if (ok)
        network_get(&call)->pending_rows = 0;
    return call_end(&call, ok);
}
