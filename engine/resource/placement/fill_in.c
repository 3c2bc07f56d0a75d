/* If the chunks agreed before the batch, any other one tells what all the others have. */
#include "resource/placement/fill_in.h"

struct filling {
    struct call *call;
    struct placement *set;
    const struct placed_chunk *chunk, *other;
    bool appends;
};

static bool has_rows(struct call *call, const struct placed_chunk *chunk,
                     const struct column *column, bool *has)
{
    const struct table *table = column_table(call, chunk, column);
    *has = table && table->rows;
    return table != NULL;
}

static bool fill_all(struct call *call, struct placement *set, const struct column *column)
{
    const bsb_chunks *order = placement_order(call, set);
    for (size_t i = 0; order && i < order->count; i++) {
        struct placed_chunk *chunk;
        if (!placement_chunk(call, set, order->ids[i], &chunk))
            return false;
        if (chunk->cells && !column_reserve(call, chunk, column, 0, 0))
            return false;
    }
    return order != NULL;
}

static bool fill_column(const struct filling *filling, const struct column *column, bool is_given)
{
    struct call *call = filling->call;
    bool others_have;
    if (!is_given && !filling->appends)
        return true;
    if (!has_rows(call, filling->other, column, &others_have))
        return false;
    if (is_given)
        return others_have || fill_all(call, filling->set, column);
    return !others_have || column_reserve(call, filling->chunk, column, 0, 0);
}

static bool gives_key(const bsb_batch *batch, const char *key)
{
    for (size_t i = 0; i < batch->additional_count; i++)
        if (batch->additional[i].data.rows && strcmp(batch->additional[i].key, key) == 0)
            return true;
    return false;
}

bool fill_in(struct call *call, struct placement *set, const struct placed_chunk *chunk,
             const bsb_batch *batch, bool appends, const struct column *rotation)
{
    struct filling filling = {call, set, chunk, .appends = appends};
    POOL_AUTO struct touch *own = pool_new(NULL, struct touch);
    if (!own || !touch_chunk(own, (struct touched_chunk){.id = chunk->id}) ||
        !placement_find_filled(call, set, own, &filling.other))
        return false;
    if (!filling.other || !chunk->cells)
        return true;
    bool rotates = batch->rotations.values || (appends && batch->morphologies.values);
    const bsb_names *keys = placement_keys(call, set);
    bool ok = keys && fill_column(&filling, rotation, rotates);
    for (size_t i = 0; ok && i < keys->count; i++) {
        struct column column;
        ok = column_find(call, set, BSB_ADDITIONAL, keys->names[i], &column) &&
             fill_column(&filling, &column, gives_key(batch, keys->names[i]));
    }
    return ok;
}
