/* How full the chunks are. The rows are counted, since BSB can leave its own counters wrong. */
#include "census/census.h"

static void add(GHashTable *counts, bsb_chunk chunk, uint64_t count)
{
    uint64_t *entry = g_hash_table_lookup(counts, &chunk);
    if (!entry && count) {
        entry = g_new0(uint64_t, 2);
        entry[0] = chunk;
        g_hash_table_add(counts, entry);
    }
    if (entry)
        entry[1] += count;
}

static bool add_cells(struct scope *scope, const char *type, GHashTable *counts)
{
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    if (!ASK(scope, bsb_placement_locate, &(bsb_cells){.type = type}, &layout))
        return false;
    for (size_t i = 0; i < layout->count; i++)
        add(counts, layout->chunks[i].chunk, layout->chunks[i].cells);
    return true;
}

static bool add_synapses(struct scope *scope, const char *tag, GHashTable *counts)
{
    AUTO_RESULT bsb_chunks *chunks = NULL;
    if (!ASK(scope, bsb_connectivity_local_chunks, tag, BSB_OUT, &chunks))
        return false;
    for (size_t i = 0; i < chunks->count; i++) {
        bsb_connections leaving = {tag, .from = {1, &chunks->ids[i]}};
        uint64_t count;
        if (!ASK(scope, bsb_connectivity_count, &leaving, &count))
            return false;
        add(counts, chunks->ids[i], count);
    }
    return true;
}

GArray *census_count_by_chunk(struct scope *scope, const struct census *census, bool synapses)
{
    /* Of a chunk's id, followed by its count. */
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    rows_each (row, synapses ? census->sets : census->types)
        if (!(synapses ? add_synapses : add_cells)(scope, row->names[0], counts))
            return NULL;
    GArray *values = g_array_new(false, false, sizeof(uint64_t));
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, counts);
    for (void *entry; g_hash_table_iter_next(&entries, &entry, NULL);)
        g_array_append_vals(values, (uint64_t *)entry + 1, 1);
    return values;
}
