/* Rank 0 takes the one shared lock, and keeps it until every rank has read and closed the file. A
 * lock for each rank would let a writer queue up between two of them, and all three would wait. */
#include "base/pool.h"
#include "resource/common/members.h"
#include "scope/collective.h"
#include "scope/handle.h"

/* Makes one rank's result with the ordinary calls. The result may be set even if it fails. */
typedef bsb_status fetch_fn(bsb_engine *engine, bsb_handle *handle, const void *selection,
                            void **result);

struct reading {
    const char *call;
    const struct collection *collection;
    const char *name;
    const void *selection;
    fetch_fn *fetch;
    void *result;
};

/* Other nodes number their devices, and some file systems their files, in their own way. */
static bool check_same_file(const struct ranks *ranks, const struct stamp *own,
                            const struct stamp *first)
{
    if (own->superblock != first->superblock)
        return fail(BSB_EBUSY,
                    "busy: rank %d sees another file at this path than rank 0, or a later commit",
                    ranks->rank);
    return !ranks->one_node || own->identity == first->identity ||
           fail(BSB_EIO, "rank %d sees another file at this path than rank 0", ranks->rank);
}

static bool follow(struct store *store, const struct stamp *first)
{
    if (check_same_file(store->hold.engine->ranks, &store->pager->superblock.stamp, first))
        return true;
    store_forget(store->hold.engine);
    return false;
}

static bsb_status read_together(bsb_engine *engine, struct reading *reading)
{
    struct ranks *ranks = engine->ranks;
    bool leads = ranks->rank == 0;
    bsb_handle *handle = leads ? handle_open(engine, false, NULL, 0, NULL) : NULL;
    struct stamp first = handle ? handle->store->pager->superblock.stamp : (struct stamp){0};
    /* An open file has a size. If rank 0 has none to tell, its error comes with the agreement. */
    bool ok = ranks_share(ranks, &first, sizeof first);
    if (ok && !first.size)
        return engine_report(engine, ranks_agree(ranks, !leads));
    if (ok && !leads)
        handle = handle_borrow(engine, NULL);
    ok = ok && handle && (leads || follow(handle->store, &first));
    bsb_status status = ok ? reading->fetch(engine, handle, reading->selection, &reading->result)
                           : engine_report(engine, false);
    if (handle && !leads)
        handle_close(handle, false);
    ok = ranks_agree(ranks, status == BSB_OK);
    if (handle && leads)
        handle_close(handle, false);
    return error_report(ok, NULL);
}

static bsb_status read_alone(bsb_engine *engine, struct reading *reading)
{
    bsb_status status = bsb_scope_read(engine, NULL);
    if (status != BSB_OK)
        return status;
    status = reading->fetch(engine, NULL, reading->selection, &reading->result);
    bsb_scope_end(engine);
    return status;
}

static bsb_status read_all(bsb_engine *engine, struct reading reading, void *slot)
{
    if (slot)
        memcpy(slot, &reading.result, sizeof reading.result);
    if (!given(engine, "the engine"))
        return BSB_EINVAL;
    struct span span;
    const bsb_handle *scope = handle_resolve(engine, NULL);
    span_start(&span, &engine->tracer, scope ? &scope->span : NULL, "hdf5.", reading.call);
    const struct span *outer = span_enclose(&span);
    bool ready = given(reading.selection, "the selection") && given(slot, "the result pointer");
    bsb_status status = !collective_begin(engine, NULL, ready) ? engine_report(engine, false)
                        : engine->ranks                        ? read_together(engine, &reading)
                                                               : read_alone(engine, &reading);
    span_enclose(outer);
    if (status == BSB_OK && slot)
        memcpy(slot, &reading.result, sizeof reading.result);
    else
        pool_free(reading.result);

    POOL_AUTO char *path = span.live && reading.name
                               ? pool_format(NULL, "%s/%s", reading.collection->path, reading.name)
                               : NULL;
    span_text(&span, "hdf5.path", path ? path : reading.collection->path);
    span_text(&span, "hdf5.mode", "r");
    span_end(&span, status == BSB_OK);
    return status;
}

static bsb_status fetch_positions(bsb_engine *engine, bsb_handle *handle, const void *cells,
                                  void **result)
{
    uint64_t count;
    bsb_status status = bsb_placement_count(engine, handle, cells, &count);
    if (status != BSB_OK)
        return status;
    bsb_floats *positions = *result = pool_new(NULL, bsb_floats);
    double *xyz = positions ? pool_huge(positions, count, sizeof(double[3])) : NULL;
    if (!xyz)
        return engine_report(engine, false);
    *positions = (bsb_floats){count, xyz};
    return bsb_placement_read_positions(engine, handle, cells, 0, count, xyz);
}

bsb_status bsb_placement_read_all(bsb_engine *engine, const bsb_cells *cells,
                                  bsb_floats **positions)
{
    return read_all(engine,
                    (struct reading){"placement_read_all", &placement_sets,
                                     cells ? cells->type : NULL, cells, .fetch = fetch_positions},
                    positions);
}

static bsb_status fetch_connections(bsb_engine *engine, bsb_handle *handle, const void *connections,
                                    void **result)
{
    uint64_t count;
    bsb_status status = bsb_connectivity_count(engine, handle, connections, &count);
    if (status != BSB_OK)
        return status;
    bsb_connection_rows *rows = *result = pool_new(NULL, bsb_connection_rows);
    bsb_location *pre = rows ? pool_huge(rows, count, sizeof *pre) : NULL;
    bsb_location *post = pre ? pool_huge(rows, count, sizeof *post) : NULL;
    if (!post)
        return engine_report(engine, false);
    *rows = (bsb_connection_rows){{count, pre}, {count, post}};
    return bsb_connectivity_read(engine, handle, connections, 0, count, pre, post);
}

bsb_status bsb_connectivity_read_all(bsb_engine *engine, const bsb_connections *connections,
                                     bsb_connection_rows **rows)
{
    return read_all(engine,
                    (struct reading){"connectivity_read_all", &connectivity_sets,
                                     connections ? connections->tag : NULL, connections,
                                     .fetch = fetch_connections},
                    rows);
}
