#include "resource/placement/placement.h"

#include "base/names.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/patch.h"
#include "h5/small_group.h"
#include "resource/common/members.h"
#include "resource/common/root.h"

#include <stdlib.h>

/* Only a counter stands behind entities, so nothing else bounds a damaged one. */
#define MAX_ENTITIES ((int64_t)1 << 31)

static bool load(struct call *call, void *item, const char *path, const char *name)
{
    struct placement *set = item;
    *set = (struct placement){.type = name,
                              .path = path,
                              .chunks = map_new(set, sizeof(struct placed_chunk)),
                              .shapes = map_new(set, sizeof(bsb_shape))};
    HID_AUTO hid_t group = group_open(h5_file(call->h5), path);
    return group >= 0 && set->chunks && set->shapes;
}

struct placement *placement_get(struct call *call, const char *type)
{
    return member_get(call, &placement_sets, type, sizeof(struct placement), load);
}

struct placed_chunk *placement_note_chunk(struct placement *set, bsb_chunk id)
{
    struct placed_chunk *chunk = map_require(set->chunks, &id, sizeof id);
    if (!chunk || chunk->path)
        return chunk;
    chunk->id = id;
    chunk->path = pool_format(chunk, "%s/" CHUNK_FORMAT, set->path, id);
    if (chunk->path)
        return chunk;
    map_remove(set->chunks, chunk);
    return NULL;
}

struct counters *placement_counters(struct call *call, struct placement *set)
{
    if (!set->counters)
        set->counters = counters_load(set, call->h5, set->path, COUNTERS_PLACEMENT);
    return set->counters;
}

static bool count_cells(struct call *call, struct placement *set, struct placed_chunk *chunk)
{
    POOL_AUTO char *path = pool_format(NULL, "%s/position", chunk->path);
    const struct table *table = path ? table_open(call->h5, path) : NULL;
    if (!table || !table_expect(table, NUMBER_FLOAT, &(bsb_shape){1, {3}}))
        return false;
    int64_t entities = 0;
    if (!table->rows && !(placement_counters(call, set) &&
                          counters_get(set->counters, chunk->id, COUNT_CELLS, &entities)))
        return false;
    if (entities < 0 || entities > MAX_ENTITIES)
        return fail(BSB_ECORRUPT, "the counter of %s says %" PRId64 " entities", chunk->path,
                    entities);
    chunk->cells = table->rows + (uint64_t)entities;
    chunk->entities = entities > 0;
    return chunk->counted = true;
}

bool placement_chunk(struct call *call, struct placement *set, bsb_chunk id,
                     struct placed_chunk **chunk)
{
    *chunk = map_find(set->chunks, &id, sizeof id);
    if (!*chunk && !set->listed) {
        POOL_AUTO char *path = pool_format(NULL, "%s/" CHUNK_FORMAT, set->path, id);
        if (!path ||
            (link_exists(h5_file(call->h5), path) && !(*chunk = placement_note_chunk(set, id))))
            return false;
    }
    return !*chunk || (*chunk)->counted || count_cells(call, set, *chunk);
}

bool placement_has_many_unlisted(const struct call *call, const struct placement *set)
{
    H5G_info_t group;
    return !set->listed &&
           H5Gget_info_by_name(h5_file(call->h5), set->path, &group, H5P_DEFAULT) >= 0 &&
           group.nlinks > FEW_CHUNKS;
}

const bsb_chunks *placement_order(struct call *call, struct placement *set)
{
    if (set->order.ids)
        return &set->order;
    bsb_chunks found = {0};
    if (!set->listed && !chunks_list(call->scratch, h5_file(call->h5), set->path, &found))
        return NULL;
    for (size_t i = 0; i < found.count; i++)
        if (!placement_note_chunk(set, found.ids[i]))
            return NULL;
    set->listed = true;
    bsb_chunk *ids = pool_raw(set, map_count(set->chunks), sizeof *ids);
    if (!ids)
        return NULL;
    set->order = (bsb_chunks){0, ids};
    map_each (struct placed_chunk, chunk, set->chunks)
        ids[set->order.count++] = chunk->id;
    qsort(ids, set->order.count, sizeof *ids, compare_u64);
    return &set->order;
}

struct search {
    struct call *call;
    struct placement *set;
    const struct touch *except;
    const struct placed_chunk *found;
    bool failed;
};

static herr_t try_chunk(hid_t group, const char *name, const H5L_info_t *info, void *user)
{
    struct search *search = user;
    bsb_chunk id;
    struct placed_chunk *chunk;
    if (!chunk_parse(name, strlen(name), &id) || touch_has_chunk(search->except, id))
        return 0;
    if (!placement_chunk(search->call, search->set, id, &chunk))
        return search->failed = !h5_error_is_unreadable();
    search->found = chunk && chunk->cells ? chunk : NULL;
    return search->found != NULL;
}

bool placement_find_filled(struct call *call, struct placement *set, const struct touch *except,
                           const struct placed_chunk **found)
{
    struct search search = {call, set, .except = except};
    map_each (const struct placed_chunk, chunk, set->chunks) {
        if (chunk->cells && !touch_has_chunk(except, chunk->id)) {
            *found = chunk;
            return true;
        }
    }
    if (H5Literate_by_name(h5_file(call->h5), set->path, H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                           try_chunk, &search, H5P_DEFAULT) < 0)
        return fail_h5("cannot list %s", set->path);
    *found = search.found;
    return !search.failed;
}

bool placement_number(struct call *call, struct placement *set)
{
    if (set->numbered)
        return true;
    const bsb_chunks *order = placement_order(call, set);
    uint64_t next_id = 0;
    for (size_t i = 0; order && i < order->count; i++) {
        struct placed_chunk *chunk;
        if (!placement_chunk(call, set, order->ids[i], &chunk) || !chunk)
            return false;
        chunk->first_id = next_id;
        next_id += chunk->cells;
    }
    return set->numbered = order != NULL;
}

struct label_table *placement_labels(struct call *call, struct placement *set)
{
    if (set->labels)
        return set->labels;
    struct label_table *label_table = pool_new(call->scratch, struct label_table);
    HID_AUTO hid_t group = group_open(h5_file(call->h5), set->path);
    if (label_table && group >= 0 &&
        labelsets_load(label_table, group, "labelsets", &label_table->sets))
        set->labels = pool_move(set, label_table);
    return set->labels;
}

static bsb_names *load_names(struct call *call, void *owner, const char *path, const char *name)
{
    bsb_names *names = pool_new(call->scratch, bsb_names);
    GROUP_READER_AUTO struct group_reader group = {call->h5, .path = path};
    return names && group_read_names(names, &group, name, names) ? pool_move(owner, names) : NULL;
}

bsb_names *placement_keys(struct call *call, struct placement *set)
{
    if (!set->keys)
        set->keys = load_names(call, set, set->path, "additional_keys");
    return set->keys;
}

const bsb_names *chunk_loaders(struct call *call, struct placed_chunk *chunk)
{
    if (!chunk->loaders)
        chunk->loaders = load_names(call, chunk, chunk->path, "morphology_loaders");
    return chunk->loaders;
}

static bool flush(struct call *call, void *item)
{
    struct placement *set = item;
    HID_AUTO hid_t group = group_open(h5_file(call->h5), set->path);
    if (group < 0 || !counters_store(&set->counters, call->h5, group))
        return false;
    if (!set->labels || !set->labels->changed)
        return true;
    set->labels->changed = false;
    POOL_AUTO char *json = labelsets_format(NULL, &set->labels->sets);
    return json && patch_attribute(call->h5, group, "labelsets", json);
}

bool placement_change(struct call *call, struct placement *set)
{
    if (!placement_counters(call, set) || !change_begin(call) ||
        !catalog_mark(call->catalog, set->path, flush))
        return false;
    return call->changes_cells = true;
}

bool placement_recount(struct call *call, struct placement *set, struct placed_chunk *chunk,
                       uint64_t cells)
{
    struct counters *total = network_counters(call);
    int64_t change = (int64_t)(cells - chunk->cells);
    chunk->cells = cells;
    chunk->counted = true;
    set->numbered = false;
    pool_free((void *)set->order.ids);
    set->order = (bsb_chunks){0};
    return total && counters_add(total, chunk->id, COUNT_CELLS, change) &&
           counters_set(set->counters, chunk->id, COUNT_CELLS, (int64_t)cells);
}
