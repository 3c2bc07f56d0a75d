#include "base/names.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/placement/selection.h"

#include <stdlib.h>

static struct placement *read_set(struct call *call, const char *type)
{
    return call_read(call) ? placement_get(call, type) : NULL;
}

static struct selection *read_selection(struct call *call, const bsb_cells *cells)
{
    return call_read(call) ? selection_get(call, cells) : NULL;
}

bsb_status bsb_placement_list(bsb_engine *engine, bsb_handle *handle, bsb_names **types)
{
    struct call call = CALL_FOR(engine, handle, types);
    return call_end(&call, call_read(&call) && members_give(&call, &placement_sets));
}

bsb_status bsb_placement_has(bsb_engine *engine, bsb_handle *handle, const char *type, bool *has)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call) && member_has(&call, &placement_sets, type, has));
}

bsb_status bsb_placement_chunks(bsb_engine *engine, bsb_handle *handle, const char *type,
                                bsb_chunks **chunks)
{
    struct call call = CALL_FOR(engine, handle, chunks);
    struct placement *set = read_set(&call, type);
    const bsb_chunks *order = set ? column_chunks(&call, set) : NULL;
    return call_end(&call, order && call_give(&call, chunks_clone(call.scratch, order)));
}

bsb_status bsb_placement_count(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                               uint64_t *count)
{
    struct call call = CALL(engine, handle);
    const struct selection *selection = read_selection(&call, cells);
    bool ok = selection && given(count, "the count pointer");
    if (ok)
        *count = selection->rows;
    return call_end(&call, ok);
}

static bool locate(struct call *call, const struct selection *selection)
{
    bsb_placement_layout *layout = call_result(call, bsb_placement_layout);
    bsb_chunk_cells *rows = layout ? pool_raw(layout, selection->chunk_count, sizeof *rows) : NULL;
    if (!rows || !placement_number(call, selection->set))
        return false;
    for (size_t i = 0; i < selection->chunk_count; i++) {
        const struct placed_chunk *chunk = selection->chunks[i];
        rows[i] = (bsb_chunk_cells){chunk->id, chunk->first_id, chunk->cells};
    }
    *layout = (bsb_placement_layout){selection->chunk_count, rows};
    return true;
}

bsb_status bsb_placement_locate(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                bsb_placement_layout **layout)
{
    struct call call = CALL_FOR(engine, handle, layout);
    const struct selection *selection = read_selection(&call, cells);
    return call_end(&call, selection && locate(&call, selection));
}

bsb_status bsb_placement_describe(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                  bsb_column column, const char *key, bsb_column_info **info)
{
    struct call call = CALL_FOR(engine, handle, info);
    const struct selection *selection = read_selection(&call, cells);
    bsb_column_info *result = selection ? call_result(&call, bsb_column_info) : NULL;
    return call_end(&call, result && selection_describe(&call, selection, column, key, result));
}

bsb_status bsb_placement_keys(bsb_engine *engine, bsb_handle *handle, const char *type,
                              bsb_names **keys)
{
    struct call call = CALL_FOR(engine, handle, keys);
    struct placement *set = read_set(&call, type);
    bool ok =
        set && placement_keys(&call, set) && call_give(&call, names_clone(call.scratch, set->keys));
    if (ok)
        names_sort(call.result);
    return call_end(&call, ok);
}

bsb_status bsb_placement_labelsets(bsb_engine *engine, bsb_handle *handle, const char *type,
                                   bsb_labelsets **sets)
{
    struct call call = CALL_FOR(engine, handle, sets);
    struct placement *set = read_set(&call, type);
    return call_end(&call, set && placement_labels(&call, set) &&
                               call_result(&call, bsb_labelsets) &&
                               labelsets_copy(call.result, &set->labels->sets, call.result));
}

bsb_status bsb_placement_morphologies(bsb_engine *engine, bsb_handle *handle,
                                      const bsb_cells *cells, bsb_names **names)
{
    struct call call = CALL_FOR(engine, handle, names);
    struct selection *selection = read_selection(&call, cells);
    return call_end(&call,
                    selection && selection_morphologies(&call, selection) &&
                        call_give(&call, names_clone(call.scratch, &selection->morphologies)));
}

static bool read_ids(struct call *call, const struct piece *piece, void *data)
{
    int64_t *ids = (int64_t *)data + piece->done;
    for (uint64_t i = 0; i < piece->count; i++)
        ids[i] =
            (int64_t)(piece->chunk->first_id + piece->start + (piece->picks ? piece->picks[i] : i));
    return true;
}

bsb_status bsb_placement_read_ids(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                  uint64_t first, uint64_t count, int64_t *ids)
{
    struct call call = CALL(engine, handle);
    const struct selection *selection = read_selection(&call, cells);
    return call_end(&call, selection && (!count || given(ids, "the array")) &&
                               placement_number(&call, selection->set) &&
                               selection_walk(&call, selection, first, count, read_ids, ids));
}

struct reading {
    struct selection *selection;
    bsb_column kind;
    struct column column;
    char *values;
};

static bool check_labels(struct call *call, const struct reading *reading,
                         const struct piece *piece, const int64_t *keys)
{
    const struct label_table *label_table = placement_labels(call, reading->selection->set);
    for (uint64_t i = 0; label_table && i < piece->count; i++)
        if ((!i || keys[i] != keys[i - 1]) &&
            !labelset_of(&label_table->sets, piece->chunk, keys[i]))
            return false;
    return label_table != NULL;
}

/* Turns indices into the chunk's own list into indices into the selection's. */
static bool renumber(struct call *call, const struct reading *reading, const struct piece *piece,
                     int64_t *indices)
{
    const bsb_names *loaders = chunk_loaders(call, piece->chunk);
    POOL_AUTO int64_t *numbers = loaders ? pool_raw(NULL, loaders->count, sizeof *numbers) : NULL;
    if (!numbers || !selection_morphologies(call, reading->selection))
        return false;
    for (size_t i = 0; i < loaders->count; i++)
        numbers[i] =
            *(int64_t *)map_find_text(reading->selection->morphology_numbers, loaders->names[i]);
    for (uint64_t i = 0; i < piece->count; i++) {
        if (!chunk_check_loader(piece->chunk, indices[i]))
            return false;
        indices[i] = indices[i] < 0 ? -1 : numbers[indices[i]];
    }
    return true;
}

static bool read_piece(struct call *call, const struct piece *piece, void *data)
{
    const struct reading *reading = data;
    size_t row_bytes = shape_width(&reading->column.shape) * NUMBER_BYTES;
    char *values = reading->values + piece->done * row_bytes;
    POOL_AUTO char *slab = piece->picks ? pool_raw(NULL, piece->span, row_bytes) : NULL;
    if (piece->picks && !slab)
        return false;
    if (!column_read(call, piece->chunk, &reading->column, piece->start, piece->span,
                     slab ? slab : values))
        return false;
    for (uint64_t i = 0; slab && i < piece->count; i++)
        memcpy(values + i * row_bytes, slab + piece->picks[i] * row_bytes, row_bytes);
    if (reading->kind == BSB_LABELS)
        return check_labels(call, reading, piece, (int64_t *)values);
    return reading->kind != BSB_MORPHOLOGY || renumber(call, reading, piece, (int64_t *)values);
}

static bsb_status read_column(struct call *call, const bsb_cells *cells, bsb_column kind,
                              const char *key, uint64_t first, uint64_t count, void *values)
{
    struct reading reading = {read_selection(call, cells), kind, .values = values};
    return call_end(
        call, reading.selection && (!count || given(values, "the array")) &&
                  column_find(call, reading.selection->set, kind, key, &reading.column) &&
                  selection_walk(call, reading.selection, first, count, read_piece, &reading));
}

bsb_status bsb_placement_read_positions(bsb_engine *engine, bsb_handle *handle,
                                        const bsb_cells *cells, uint64_t first, uint64_t count,
                                        double *xyz)
{
    return read_column(&CALL(engine, handle), cells, BSB_POSITION, NULL, first, count, xyz);
}

bsb_status bsb_placement_read_rotations(bsb_engine *engine, bsb_handle *handle,
                                        const bsb_cells *cells, uint64_t first, uint64_t count,
                                        double *xyz)
{
    return read_column(&CALL(engine, handle), cells, BSB_ROTATION, NULL, first, count, xyz);
}

bsb_status bsb_placement_read_morphologies(bsb_engine *engine, bsb_handle *handle,
                                           const bsb_cells *cells, uint64_t first, uint64_t count,
                                           int64_t *indices)
{
    return read_column(&CALL(engine, handle), cells, BSB_MORPHOLOGY, NULL, first, count, indices);
}

bsb_status bsb_placement_read_labels(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                     uint64_t first, uint64_t count, int64_t *keys)
{
    return read_column(&CALL(engine, handle), cells, BSB_LABELS, NULL, first, count, keys);
}

bsb_status bsb_placement_read_additional(bsb_engine *engine, bsb_handle *handle,
                                         const bsb_cells *cells, const char *key, uint64_t first,
                                         uint64_t count, double *values)
{
    return read_column(&CALL(engine, handle), cells, BSB_ADDITIONAL, key, first, count, values);
}

/* The network-wide id of a row ascends with the row, so a binary search finds it. */
static int64_t find_row(const struct selection *selection, int64_t id)
{
    uint64_t low = 0;
    uint64_t high = id < 0 ? 0 : selection->rows;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t cell;
        const struct run *run = selection_cell(selection, middle, &cell);
        uint64_t found = run->chunk->first_id + cell;
        if (found == (uint64_t)id)
            return (int64_t)middle;
        if (found < (uint64_t)id)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

bsb_status bsb_placement_find_rows(bsb_engine *engine, bsb_handle *handle, const bsb_cells *cells,
                                   const int64_t *ids, size_t count, int64_t *rows)
{
    struct call call = CALL(engine, handle);
    struct selection *selection = read_selection(&call, cells);
    bool ok = selection && (!count || (given(ids, "the ids") && given(rows, "the array"))) &&
              placement_number(&call, selection->set) && selection_index(&call, selection);
    for (size_t i = 0; ok && i < count; i++)
        rows[i] = find_row(selection, ids[i]);
    return call_end(&call, ok);
}
