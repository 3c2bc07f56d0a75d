#include "resource/placement/remove.h"

#include "base/names.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/placement/column.h"

static bool reshape(struct call *call, const struct placement *set, bsb_chunk id)
{
    return touch_rows(call->store->touches, set->path,
                      (struct touched_chunk){id, .reshaped = true});
}

static bool forget_labels(struct call *call, struct placement *set)
{
    HID_AUTO hid_t group = group_open(h5_file(call->h5), set->path);
    pool_free(set->labels);
    set->labels = NULL;
    return group >= 0 && attribute_remove(group, "labelsets");
}

/* With no chunk left, nothing refers to the set's labels and keys. */
static bool forget_columns(struct call *call, struct placement *set)
{
    HID_AUTO hid_t group = group_open(h5_file(call->h5), set->path);
    pool_free(set->keys);
    set->keys = NULL;
    set->counters = counters_new(set, set->path, COUNTERS_PLACEMENT);
    return group >= 0 && set->counters && attribute_remove(group, "additional_keys") &&
           forget_labels(call, set);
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
        if (!placement_chunk(call, set, ids.ids[i], &chunk) || !reshape(call, set, ids.ids[i]) ||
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
    HID_AUTO hid_t group = group_open(h5_file(call->h5), chunk->path);
    return group >= 0 && attribute_set_names(group, "morphology_loaders", chunk->loaders);
}

static bool shorten_chunk(struct call *call, struct placement *set, struct placed_chunk *chunk,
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
    return keys && reshape(call, set, chunk->id) && placement_recount(call, set, chunk, cells) &&
           trim_loaders(call, chunk);
}

static bool has_label_key(struct call *call, const struct placed_chunk *chunk, int64_t key,
                          bool *found)
{
    POOL_AUTO int64_t *keys = pool_raw(NULL, chunk->cells, sizeof *keys);
    if (!keys || !column_read(call, chunk, &columns[BSB_LABELS], 0, chunk->cells, keys))
        return false;
    for (uint64_t i = 0; i < chunk->cells; i++)
        *found |= keys[i] == key;
    return true;
}

/* The newest set of labels may have come with the cells that are gone. */
static bool trim_labels(struct call *call, struct placement *set)
{
    struct label_table *labels = placement_labels(call, set);
    const bsb_chunks *order = labels ? placement_order(call, set) : NULL;
    if (!order)
        return false;
    int64_t key = labels->sets.sets[labels->sets.count - 1].key;
    bool used = key <= 0;
    for (size_t i = 0; !used && i < order->count; i++) {
        struct placed_chunk *chunk;
        if (!placement_chunk(call, set, order->ids[i], &chunk) ||
            (chunk && !has_label_key(call, chunk, key, &used)))
            return false;
    }
    if (!used) {
        pool_free(labels->keys);
        *labels =
            (struct label_table){{labels->sets.count - 1, labels->sets.sets}, .changed = true};
    }
    return true;
}

static bool trim_counters(struct call *call, bsb_chunk id)
{
    struct counters *total = network_counters(call);
    bool used = false;
    for (enum count kind = 0; total && kind < COUNT_KINDS; kind++) {
        int64_t count;
        if (!counters_get(total, id, kind, &count))
            return false;
        used |= count != 0;
    }
    if (total && !used)
        counters_remove(total, id);
    return total != NULL;
}

bool placement_shorten_chunk(struct call *call, struct placement *set, struct placed_chunk *chunk,
                             uint64_t cells)
{
    bsb_chunk id = chunk->id;
    return (cells ? placement_change(call, set) && shorten_chunk(call, set, chunk, cells)
                  : placement_remove_chunks(call, set, &(bsb_chunks){1, &id})) &&
           trim_labels(call, set) && trim_counters(call, id);
}

static bool remove_from_chunk(struct call *call, struct placement *set, struct placed_chunk *chunk,
                              bsb_column kind, const struct column *column)
{
    struct table *table = column_table(call, chunk, column);
    /* The table's own path goes with its link. */
    POOL_AUTO char *path = table ? pool_text(NULL, table->path) : NULL;
    if (!path)
        return false;
    if (kind == BSB_ADDITIONAL)
        return link_remove(call->h5, path);
    if (table->rows && !table_remove_rows(call->h5, table, 0, table->rows))
        return false;
    return kind != BSB_MORPHOLOGY || (reshape(call, set, chunk->id) && trim_loaders(call, chunk));
}

static bool unlist_key(struct call *call, struct placement *set, const char *key)
{
    bsb_names *rest = pool_new(set, bsb_names);
    for (size_t i = 0; rest && i < set->keys->count; i++)
        if (strcmp(set->keys->names[i], key) != 0 && !names_add(rest, rest, set->keys->names[i]))
            return false;
    HID_AUTO hid_t group = rest ? group_open(h5_file(call->h5), set->path) : H5I_INVALID_HID;
    if (group < 0)
        return false;
    pool_free(set->keys);
    set->keys = rest;
    map_clear(set->shapes);
    return rest->count ? attribute_set_names(group, "additional_keys", rest)
                       : attribute_remove(group, "additional_keys");
}

static bool remove_column(struct call *call, struct placement *set, bsb_column kind,
                          const char *key)
{
    struct column column;
    if (kind == BSB_POSITION)
        return fail(BSB_EINVAL, "cells cannot lose their positions");
    const bsb_chunks *order =
        column_find(call, set, kind, key, &column) ? placement_order(call, set) : NULL;
    if (!order || !placement_change(call, set))
        return false;
    for (size_t i = 0; i < order->count; i++) {
        struct placed_chunk *chunk;
        if (!placement_chunk(call, set, order->ids[i], &chunk) ||
            !remove_from_chunk(call, set, chunk, kind, &column))
            return false;
    }
    if (kind == BSB_LABELS && !forget_labels(call, set))
        return false;
    return (kind != BSB_ADDITIONAL || unlist_key(call, set, key)) &&
           member_renew_etag(call, set->path);
}

bsb_status bsb_placement_remove_column(bsb_engine *engine, bsb_handle *handle, const char *type,
                                       bsb_column column, const char *key, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct placement *set = placement_to_write(&call, type, flags);
    return call_end(&call, set && remove_column(&call, set, column, key));
}
