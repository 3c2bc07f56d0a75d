#include "resource/placement/selection.h"

#include "base/hash.h"
#include "base/names.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/common/root.h"

/* Under a label filter a run spans at most this many cells, so any row is found with one read. */
enum { SLAB_CELLS = 4096 };

const bsb_labelset *labelset_of(const bsb_labelsets *sets, const struct placed_chunk *chunk,
                                int64_t key)
{
    const bsb_labelset *set = bsb_labelsets_find(sets, key);
    if (!set)
        error_set(BSB_ECORRUPT, "%s/labels has the key %" PRId64 ", which is no label set",
                  chunk->path, key);
    return set;
}

static bool pick(struct call *call, const struct selection *selection, const struct run *run,
                 uint32_t picks[SLAB_CELLS], uint64_t *count)
{
    POOL_AUTO int64_t *keys = pool_raw(NULL, run->span, sizeof *keys);
    if (!keys || !column_read(call, run->chunk, &columns[BSB_LABELS], run->start, run->span, keys))
        return false;
    *count = 0;
    for (uint32_t i = 0; i < run->span; i++) {
        const bsb_labelset *set = labelset_of(selection->labelsets, run->chunk, keys[i]);
        if (!set)
            return false;
        if (selection->wanted[set - selection->labelsets->sets])
            picks[(*count)++] = i;
    }
    return true;
}

static bool set_filter(struct call *call, struct selection *selection, const bsb_names *labels)
{
    const struct label_table *label_table = placement_labels(call, selection->set);
    if (!label_table)
        return false;
    selection->labelsets = &label_table->sets;
    selection->wanted = pool_array(selection, label_table->sets.count, sizeof(bool));
    for (size_t i = 0; selection->wanted && i < label_table->sets.count; i++) {
        const bsb_names *has = &label_table->sets.sets[i].labels;
        selection->wanted[i] = !labels->count && !has->count;
        for (size_t k = 0; k < labels->count; k++)
            selection->wanted[i] |= names_contain(has, labels->names[k]);
    }
    return selection->wanted != NULL;
}

static bool add_runs(struct call *call, struct selection *selection, struct placed_chunk *chunk)
{
    uint32_t picks[SLAB_CELLS];
    uint64_t step = selection->wanted ? SLAB_CELLS : chunk->cells;
    for (uint64_t start = 0; start < chunk->cells; start += step) {
        uint64_t span = min_u64(step, chunk->cells - start);
        struct run run = {selection->rows, span, chunk, start, span, selection->chunk_count};
        if ((selection->wanted && !pick(call, selection, &run, picks, &run.rows)) ||
            !pool_reserve(selection, &selection->runs, selection->run_count + 1, sizeof run))
            return false;
        if (run.rows)
            selection->runs[selection->run_count++] = run;
        selection->rows += run.rows;
    }
    return true;
}

static bool build(struct call *call, struct selection *selection, const bsb_cells *cells)
{
    bsb_chunks filter;
    if (!chunks_normalize(call->scratch, cells->chunks, &filter) ||
        (cells->labels.names && !set_filter(call, selection, &cells->labels)))
        return false;
    const bsb_chunks *ids = filter.ids ? &filter : column_chunks(call, selection->set);
    selection->chunks = ids ? pool_raw(selection, ids->count, sizeof(void *)) : NULL;
    for (size_t i = 0; selection->chunks && i < ids->count; i++) {
        struct placed_chunk *chunk;
        if (!placement_chunk(call, selection->set, ids->ids[i], &chunk) ||
            (chunk && !add_runs(call, selection, chunk)))
            return false;
        if (chunk)
            selection->chunks[selection->chunk_count++] = chunk;
    }
    return selection->chunks != NULL;
}

void key_add_chunks(struct text *key, const bsb_chunks *chunks)
{
    size_t count = chunks->ids ? chunks->count : SIZE_MAX;
    text_append(key, (const char *)&count, sizeof count);
    if (chunks->ids)
        text_append(key, (const char *)chunks->ids, count * sizeof *chunks->ids);
}

struct selection *selection_get(struct call *call, const bsb_cells *cells)
{
    struct placement *set = given(cells, "the selection") ? placement_get(call, cells->type) : NULL;
    if (!set || (cells->labels.names && !names_check(&cells->labels, "a label")))
        return NULL;
    struct text key = {.owner = call->scratch};
    text_append(&key, set->type, strlen(set->type) + 1);
    key_add_chunks(&key, &cells->chunks);
    text_append(&key, "L", cells->labels.names != NULL);
    for (size_t i = 0; cells->labels.names && i < cells->labels.count; i++)
        text_append(&key, cells->labels.names[i], strlen(cells->labels.names[i]) + 1);
    if (!text_finish(&key))
        return NULL;

    struct selection *selection =
        catalog_find(call->catalog, CATALOG_CELL_PLANS, key.bytes, key.length);
    if (selection)
        return selection;
    selection = pool_new(call->scratch, struct selection);
    if (selection)
        selection->set = set;
    return selection && build(call, selection, cells)
               ? catalog_put(call->catalog, CATALOG_CELL_PLANS, key.bytes, key.length, selection)
               : NULL;
}

static const struct run *run_at(const struct selection *selection, uint64_t row)
{
    return &selection
                ->runs[find_floor(selection->runs, selection->run_count, sizeof(struct run), row)];
}

bool selection_walk(struct call *call, const struct selection *selection, uint64_t first,
                    uint64_t count, piece_fn *on_piece, void *data)
{
    if (!rows_check(first, count, selection->rows))
        return false;
    uint32_t picks[SLAB_CELLS];
    for (uint64_t done = 0; done < count;) {
        const struct run *run = run_at(selection, first + done);
        uint64_t skipped = first + done - run->first_row;
        uint64_t rows = min_u64(count - done, run->rows - skipped);
        struct piece piece = {run->chunk, run->start + skipped, rows, rows, .done = done};
        if (run->rows < run->span) {
            uint64_t picked;
            if (!pick(call, selection, run, picks, &picked))
                return false;
            if (picked != run->rows)
                return fail(BSB_EIO, "%s changed while it was being read", run->chunk->path);
            piece = (struct piece){run->chunk, run->start, run->span,
                                   rows,       done,       .picks = picks + skipped};
        }
        if (!on_piece(call, &piece, data))
            return false;
        done += rows;
    }
    return true;
}

static bool note_cells(struct call *call, const struct piece *piece, void *data)
{
    uint64_t *cells = data;
    for (uint64_t i = 0; i < piece->count; i++)
        cells[piece->done + i] = piece->start + (piece->picks ? piece->picks[i] : i);
    return true;
}

bool selection_index(struct call *call, struct selection *selection)
{
    if (!selection->wanted || selection->cells)
        return true;
    uint64_t *cells = pool_raw(call->scratch, selection->rows, sizeof *cells);
    if (!cells || !selection_walk(call, selection, 0, selection->rows, note_cells, cells))
        return false;
    selection->cells = pool_move(selection, cells);
    return true;
}

const struct run *selection_cell(const struct selection *selection, uint64_t row, uint64_t *cell)
{
    const struct run *run = run_at(selection, row);
    *cell = selection->cells ? selection->cells[row] : row - run->first_row;
    return run;
}

bool selection_check_row(const struct selection *selection, int64_t row, const char *what)
{
    return (uint64_t)row < selection->rows ||
           fail(BSB_ERANGE, "%s %" PRId64 " is out of range: there are %" PRIu64 " of type '%s'",
                what, row, selection->rows, selection->set->type);
}

bool selection_morphologies(struct call *call, struct selection *selection)
{
    if (selection->morphology_numbers)
        return true;
    struct map *numbers = map_new(call->scratch, sizeof(int64_t));
    bsb_names names = {0};
    for (size_t i = 0; numbers && i < selection->chunk_count; i++) {
        const bsb_names *loaders = chunk_loaders(call, selection->chunks[i]);
        if (!loaders)
            return false;
        for (size_t k = 0; k < loaders->count; k++) {
            if (map_find_text(numbers, loaders->names[k]))
                continue;
            int64_t *number = map_require_text(numbers, loaders->names[k]);
            if (!number || !names_add(numbers, &names, loaders->names[k]))
                return false;
            *number = (int64_t)names.count - 1;
        }
    }
    selection->morphologies = names;
    selection->morphology_numbers = pool_move(selection, numbers);
    return numbers != NULL;
}

bool selection_describe(struct call *call, const struct selection *selection, bsb_column kind,
                        const char *key, bsb_column_info *info)
{
    struct column column;
    *info = (bsb_column_info){0};
    if (!column_find(call, selection->set, kind, key, &column) ||
        !member_etag(call, selection->set->path, &info->fingerprint))
        return false;
    info->shape = column.shape;
    info->width = shape_width(&column.shape);
    for (size_t i = 0; i < selection->chunk_count; i++) {
        const struct placed_chunk *chunk = selection->chunks[i];
        const struct table *table = column_table(call, chunk, &column);
        if (!table)
            return false;
        uint64_t first_tile = table->rows ? table->first_tile : 0;
        uint64_t facts[] = {chunk->id, chunk->cells, table->rows, first_tile};
        info->stored_rows += table->rows;
        info->fingerprint = hash_bytes(info->fingerprint, facts, sizeof facts);
    }
    return true;
}
