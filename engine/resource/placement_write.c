#include "base/util.h"
#include "h5/attribute.h"
#include "h5/table_remove.h"
#include "resource/batch.h"
#include "resource/column.h"
#include "resource/connectivity.h"
#include "resource/members.h"
#include "resource/network.h"
#include "scope/collective.h"

static struct placement *write_set(struct call *call, const char *type, unsigned flags)
{
    return call_write(call, flags) ? placement_get(call, type) : NULL;
}

static bool create(struct call *call, const char *type)
{
    if (!member_check_new(call, &placement_sets, type, false) ||
        !member_prepare(call, &placement_sets, type))
        return false;
    const char *path = member_path(call, &placement_sets, type);
    HID_AUTO hid_t group = path ? group_create(call->h5->id, path) : H5I_INVALID_HID;
    struct placement *set = group >= 0 ? placement_get(call, type) : NULL;
    if (set)
        set->counters = counters_new(set, set->path, COUNTERS_PLACEMENT);
    return set && set->counters && placement_change(call, set) && etag_renew(group);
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
    struct placement *set = write_set(&call, type, flags);
    return call_end(&call, set && batch_store(&call, set, batch, true));
}

bsb_status bsb_placement_update(bsb_engine *engine, bsb_handle *handle, const char *type,
                                const bsb_batch *batch, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = write_set(&call, type, flags);
    return call_end(&call, set && batch_store(&call, set, batch, false) &&
                               member_renew_etag(&call, set->path));
}

/* With no chunk left, nothing refers to the set's labels and keys. */
static bool forget_columns(struct call *call, struct placement *set)
{
    HID_AUTO hid_t group = group_open(call->h5->id, set->path);
    pool_free(set->keys);
    pool_free(set->labels);
    set->keys = NULL;
    set->labels = NULL;
    set->counters = counters_new(set, set->path, COUNTERS_PLACEMENT);
    return group >= 0 && set->counters && attribute_remove(group, "additional_keys") &&
           attribute_remove(group, "labelsets");
}

static bool clear(struct call *call, struct placement *set, const bsb_chunks *filter)
{
    const bsb_chunks *order = filter->ids ? filter : placement_order(call, set);
    bsb_chunks ids;
    if (!order || !chunks_normalize(call->scratch, *order, &ids) || !placement_change(call, set))
        return false;
    map_clear(set->shapes);
    for (size_t i = 0; i < ids.count; i++) {
        struct placed_chunk *chunk;
        if (!placement_chunk(call, set, ids.ids[i], &chunk) ||
            (chunk &&
             !(placement_recount(call, set, chunk, 0) && link_remove(call->h5, chunk->path))))
            return false;
        map_remove(set->chunks, chunk);
        counters_remove(set->counters, ids.ids[i]);
    }
    return filter->ids || forget_columns(call, set);
}

bsb_status bsb_placement_clear(bsb_engine *engine, bsb_handle *handle, const char *type,
                               bsb_chunks chunks, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = write_set(&call, type, flags);
    bsb_chunks filter;
    return call_end(&call, set && chunks_normalize(call.scratch, chunks, &filter) &&
                               connectivity_check_unused(&call, type, &filter) &&
                               clear(&call, set, &filter) && member_renew_etag(&call, set->path));
}

/* A name that no cell picks would still keep its morphology in use. */
static bool trim_loaders(struct call *call, struct placed_chunk *chunk)
{
    POOL_AUTO int64_t *indices = pool_raw(NULL, chunk->cells, sizeof *indices);
    if (!indices || !chunk_loaders(call, chunk) ||
        !column_read(call, chunk, &columns[BSB_MORPHOLOGY], 0, chunk->cells, indices))
        return false;
    size_t used = 0;
    for (uint64_t i = 0; i < chunk->cells; i++)
        used = max_u64(used, (uint64_t)indices[i] + 1);
    if (used >= chunk->loaders->count)
        return true;
    chunk->loaders->count = used;
    HID_AUTO hid_t group = group_open(call->h5->id, chunk->path);
    return group >= 0 && attribute_set_names(group, "morphology_loaders", chunk->loaders);
}

static bool shorten(struct call *call, struct placement *set, struct placed_chunk *chunk,
                    uint64_t cells)
{
    const bsb_names *keys = placement_keys(call, set);
    for (size_t i = 0; keys && i < BSB_ADDITIONAL + keys->count; i++) {
        struct column column;
        bool own = i < BSB_ADDITIONAL;
        struct table *table = column_find(call, set, own ? (bsb_column)i : BSB_ADDITIONAL,
                                          own ? NULL : keys->names[i - BSB_ADDITIONAL], &column)
                                  ? column_table(call, chunk, &column)
                                  : NULL;
        if (!table || (table->rows > cells &&
                       !table_remove_rows(call->h5, table, cells, table->rows - cells)))
            return false;
    }
    return keys && placement_recount(call, set, chunk, cells) && trim_loaders(call, chunk);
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
           (cells ? placement_change(call, set) && shorten(call, set, chunk, cells)
                  : clear(call, set, &only)) &&
           member_renew_etag(call, set->path);
}

bsb_status bsb_placement_truncate(bsb_engine *engine, bsb_handle *handle, const char *type,
                                  bsb_chunk chunk, uint64_t cells, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = write_set(&call, type, flags);
    return call_end(&call, set && truncate_chunk(&call, set, chunk, cells));
}

bsb_status bsb_placement_remove(bsb_engine *engine, bsb_handle *handle, const char *type,
                                unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = write_set(&call, type, flags);
    return call_end(&call, set && connectivity_check_unused(&call, type, NULL) &&
                               clear(&call, set, &(bsb_chunks){0}) &&
                               member_remove(&call, &placement_sets, type));
}
