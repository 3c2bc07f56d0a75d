#include "resource/placement/remove.h"

#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/table_remove.h"
#include "resource/placement/column.h"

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

bool placement_remove_chunks(struct call *call, struct placement *set, const bsb_chunks *filter)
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

bool placement_shorten_chunk(struct call *call, struct placement *set, struct placed_chunk *chunk,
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
