/* Cells as payload. Columns of floats are its arrays. Morphologies and labels travel with the
 * description, because rank 0 has to renumber them. */
#include "base/util.h"
#include "parallel/delivery.h"
#include "resource/common/members.h"
#include "resource/placement/batch.h"

/* Rank 0 holds the morphologies and labels of this many cells at a time. */
enum { SLICE_CELLS = 1 << 16 };

struct cell_payload {
    struct payload base;
    struct placement *set;
};

static uint64_t cells_in(const bsb_batch *batch)
{
    return batch->positions.rows + batch->entities;
}

static bool offer(struct delivery *delivery, const void *item, uint64_t *rows)
{
    const bsb_batch *batch = item;
    uint64_t cells;
    bool ok = batch_check(batch, true, &cells) &&
              delivery_offer(delivery, batch->positions.values,
                             batch->positions.rows * sizeof(double[3])) &&
              delivery_offer(delivery, batch->rotations.values,
                             batch->rotations.rows * sizeof(double[3]));
    for (size_t i = 0; ok && i < batch->additional_count; i++) {
        const bsb_additional *column = &batch->additional[i];
        ok = delivery_offer(delivery, column->data.values,
                            column->data.rows * shape_width(&column->shape) * sizeof(double));
    }
    *rows += cells_in(batch);
    return ok;
}

/* ---- The description. Of a pointer in it, only whether it is NULL means anything. ---- */

static void put_names(struct stream *stream, const bsb_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        stream_put_text(stream, names->names[i]);
}

static bool get_names(struct stream *stream, void *owner, bsb_names *names)
{
    const char **texts = pool_raw(owner, names->count, sizeof *texts);
    names->names = texts;
    for (size_t i = 0; texts && i < names->count; i++)
        if (!(texts[i] = stream_get_text(stream, owner)))
            return false;
    return texts != NULL;
}

static void describe(struct stream *stream, const void *item)
{
    const bsb_batch *batch = item;
    stream_put(stream, batch, sizeof *batch);
    put_names(stream, &batch->morphology_names);
    stream_put(stream, batch->labelsets.sets, batch->labelsets.count * sizeof(bsb_labelset));
    for (size_t i = 0; i < batch->labelsets.count; i++)
        put_names(stream, &batch->labelsets.sets[i].labels);
    stream_put(stream, batch->additional, batch->additional_count * sizeof(bsb_additional));
    for (size_t i = 0; i < batch->additional_count; i++)
        stream_put_text(stream, batch->additional[i].key);

    const int64_t *integers[] = {batch->morphologies.values, batch->labels.values};
    for (uint64_t done = 0; (integers[0] || integers[1]) && done < cells_in(batch);
         done += SLICE_CELLS)
        for (size_t i = 0; i < COUNT_OF(integers); i++)
            if (integers[i])
                stream_put(stream, integers[i] + done,
                           min_u64(cells_in(batch) - done, SLICE_CELLS) * sizeof(int64_t));
}

/* A batch without its rows, which owns all that it points to. */
static bool get_outline(struct stream *stream, bsb_batch *batch)
{
    if (!stream_get(stream, batch, sizeof *batch) ||
        !get_names(stream, batch, &batch->morphology_names))
        return false;
    bsb_labelset *sets = stream_get_array(stream, batch, batch->labelsets.count, sizeof *sets);
    for (size_t i = 0; sets && i < batch->labelsets.count; i++)
        if (!get_names(stream, batch, &sets[i].labels))
            return false;
    bsb_additional *additional =
        sets ? stream_get_array(stream, batch, batch->additional_count, sizeof *additional) : NULL;
    for (size_t i = 0; additional && i < batch->additional_count; i++)
        if (!(additional[i].key = stream_get_text(stream, batch)))
            return false;
    batch->labelsets.sets = sets;
    batch->additional = additional;
    return additional != NULL;
}

/* ---- Rank 0 ---- */

static bool begin(struct payload *payload, struct call *call)
{
    return (((struct cell_payload *)payload)->set = placement_get(call, payload->name)) != NULL;
}

static void defer(bsb_floats *column, uint64_t rows)
{
    if (column->values)
        *column = (bsb_floats){rows, batch_deferred};
}

static bool get_integers(struct stream *stream, void *owner, bsb_integers *column, uint64_t rows)
{
    if (!column->values)
        return true;
    *column = (bsb_integers){rows, stream_get_array(stream, owner, rows, sizeof(int64_t))};
    return column->values != NULL;
}

static bool store_slice(struct call *call, struct placement *set, struct stream *stream,
                        const bsb_batch *outline, uint64_t rows)
{
    bsb_batch slice = *outline;
    POOL_AUTO bsb_additional *additional =
        pool_copy(NULL, outline->additional, outline->additional_count, sizeof *additional);
    if (!additional)
        return false;
    slice.additional = additional;
    slice.entities = outline->entities ? rows : 0;
    defer(&slice.positions, rows);
    defer(&slice.rotations, rows);
    for (size_t i = 0; i < slice.additional_count; i++)
        defer(&additional[i].data, rows);
    return get_integers(stream, additional, &slice.morphologies, rows) &&
           get_integers(stream, additional, &slice.labels, rows) &&
           batch_store(call, set, &slice, true);
}

struct placing {
    struct call *call;
    struct delivery *delivery;
    struct placed_chunk *chunk;
    int rank;
};

/* The batch's cells are the last of their chunk so far. */
static bool place_column(const struct placing *p, const struct column *column, uint64_t rows)
{
    if (!rows)
        return true;
    struct table *table = column_table(p->call, p->chunk, column);
    return table &&
           delivery_place(
               p->delivery,
               &(struct place){p->rank, NUMBER_FLOAT, rows, {{table, p->chunk->cells - rows}}});
}

static bool reserve(struct payload *payload, struct call *call, struct delivery *delivery,
                    struct stream *stream)
{
    struct placement *set = ((struct cell_payload *)payload)->set;
    POOL_AUTO bsb_batch *batch = pool_new(NULL, bsb_batch);
    if (!batch || !get_outline(stream, batch))
        return false;
    uint64_t left = cells_in(batch);
    uint64_t step = batch->morphologies.values || batch->labels.values ? SLICE_CELLS : left;
    do {
        if (!store_slice(call, set, stream, batch, min_u64(left, step)))
            return false;
        left -= min_u64(left, step);
    } while (left);

    struct placing placing = {call, delivery, .rank = stream->peer};
    bool ok = placement_chunk(call, set, batch->chunk, &placing.chunk) &&
              place_column(&placing, &columns[BSB_POSITION], batch->positions.rows) &&
              place_column(&placing, &columns[BSB_ROTATION], batch->rotations.rows);
    for (size_t i = 0; ok && i < batch->additional_count; i++) {
        const bsb_additional *item = &batch->additional[i];
        struct column column;
        ok = column_of_key(call, item->key, &item->shape, &column) &&
             place_column(&placing, &column, item->data.rows);
    }
    return ok;
}

bsb_status bsb_placement_append_all(bsb_engine *engine, const char *type, const bsb_batch *batches,
                                    size_t count, unsigned flags)
{
    struct cell_payload payload = {.base = {"placement_append_all", placement_sets.path, type,
                                            "batch", batches, count, sizeof *batches, flags,
                                            .offer = offer, .describe = describe, .begin = begin,
                                            .reserve = reserve}};
    return deliver(engine, &payload.base);
}
