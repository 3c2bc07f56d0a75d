/* connections.csv. */
#include "edit/importer.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH_ROWS = 1 << 18, TRIED_SYNAPSE = 1 };

static const char *const end_names[] = {"pre", "post"};

static bool is_by_source_id(const struct import *import, size_t end)
{
    return import->sheet && sheet_column(import->sheet, 3 * end)->has_other_name;
}

static bool learn_cells(struct import *import, struct scope *scope)
{
    g_clear_pointer(&import->set, bsb_free);
    if (!ASK(scope, bsb_connectivity_describe, import->node->object, &import->set))
        return false;
    for (size_t end = 0; end < 2; end++) {
        const char *type = end ? import->set->post : import->set->pre;
        g_clear_pointer(&import->source_ids[end], g_free);
        if (!ASK(scope, bsb_placement_count, &(bsb_cells){.type = type}, &import->cell_counts[end]))
            return false;
        if (is_by_source_id(import, end) &&
            !(import->source_ids[end] = source_ids_load(scope, type)))
            return false;
    }
    return true;
}

static bool find_ends(const struct import *import, const double *row, bsb_location ends[2])
{
    for (size_t end = 0; end < 2; end++, row += 3) {
        double id = *row;
        if (is_by_source_id(import, end) &&
            !(import->source_ids[end] && source_ids_find(import->source_ids[end], &id)))
            return fail(EINVAL, "%s: %s", end_names[end], failure_current()->message);
        if (id < 0 || id >= (double)import->cell_counts[end])
            return fail(EINVAL, "%s is %.0f, but that type has %" PRIu64 " cells, from 0",
                        end_names[end], id, import->cell_counts[end]);
        ends[end] = (bsb_location){(int64_t)id, (int64_t)row[1], (int64_t)row[2]};
    }
    return true;
}

static bool check_row(struct import *import, double *row)
{
    for (size_t k = 0; k < CONNECTION_COLUMNS; k++) {
        if (k % 3 == 0 && isnan(row[k]))
            return fail(EINVAL, "%s is empty", end_names[k / 3]);
        row[k] = isnan(row[k]) ? -1 : row[k];
        if (k % 3 && row[k] < -1)
            return fail(EINVAL, "a branch or point is at least -1");
    }
    bsb_location ends[2];
    /* A set that is not there yet is judged at the commit alone. */
    if (import->options.missing || find_ends(import, row, ends))
        return true;
    /* Cells may have been added since they were counted. */
    SCOPE(scope);
    return scope_read(&scope, import->view) && learn_cells(import, &scope) &&
           find_ends(import, row, ends);
}

/* Rows [first, first + count) of the spool: all the pre ends, then all the post ends. */
static bool load_ends(struct import *import, uint64_t first, size_t count, bsb_location *ends)
{
    for (size_t i = 0; i < count; i++) {
        const double *row = spool_row(&import->spool, first + i);
        bsb_location pair[2];
        if (!find_ends(import, row, pair))
            return fail_at_line(spool_line(&import->spool, row));
        ends[i] = pair[0];
        ends[count + i] = pair[1];
    }
    return true;
}

/* A synapse on a branch that has no place in the network. */
static bool find_suspect(struct import *import, uint64_t first, struct suspect *suspect)
{
    size_t count = import->spool.rows - first;
    g_autofree bsb_location *ends = g_new(bsb_location, 2 * count);
    g_autofree double *xyz = g_new(double, 3 * count);
    if (!load_ends(import, first, count, ends))
        return false;
    for (size_t end = 0; end < 2; end++) {
        const bsb_location *own = ends + end * count;
        size_t i = 0;
        while (i < count && own[i].branch == -1)
            i++;
        SCOPE(scope);
        if (i < count && !(scope_read(&scope, import->view) &&
                           ASK(&scope, bsb_placement_read_points,
                               end ? import->set->post : import->set->pre, own, count, xyz)))
            return false;
        while (i < count && (own[i].branch == -1 || !isnan(xyz[3 * i])))
            i++;
        if (i < count && (!suspect->sort || first + i < suspect->row))
            *suspect = (struct suspect){TRIED_SYNAPSE, first + i};
    }
    return true;
}

static bool note_last_row(struct import *import, struct scope *scope)
{
    bsb_location *ends = import->last_row.ends;
    if (!load_ends(import, import->spool.rows - 1, 1, ends))
        return false;
    for (size_t end = 0; end < 2; end++) {
        bsb_cells cells = {.type = end ? import->set->post : import->set->pre};
        AUTO_RESULT bsb_placement_layout *layout = NULL;
        if (!ASK(scope, bsb_placement_locate, &cells, &layout))
            return false;
        const bsb_chunk_cells *chunk = layout_find(layout, (uint64_t)ends[end].cell);
        import->last_row.chunks[end] = chunk->chunk;
        ends[end].cell -= (int64_t)chunk->first_id;
    }
    return true;
}

static bool store(struct import *import, struct scope *scope)
{
    struct spool *spool = &import->spool;
    const char *tag = import->node->object;
    if (!learn_cells(import, scope) ||
        (import->options.mode == IMPORT_REPLACE && !ASK(scope, bsb_connectivity_clear, tag, 0)))
        return false;
    size_t room = MIN(spool->rows - import->stored_rows, BATCH_ROWS);
    g_autofree bsb_location *ends = g_new(bsb_location, 2 * room);
    for (uint64_t first = import->stored_rows; first < spool->rows; first += room) {
        size_t count = MIN(room, spool->rows - first);
        if (!load_ends(import, first, count, ends) ||
            !ASK(scope, bsb_connect, tag, NULL, NULL, (bsb_locations){count, ends},
                 (bsb_locations){count, ends + count}, 0))
            return false;
    }
    return import->options.mode != IMPORT_APPEND || note_last_row(import, scope);
}

static bool withdraw(struct import *import, struct scope *scope)
{
    const struct receipt *row = &import->last_row;
    return ASK(scope, bsb_disconnect_chunks, import->node->object, row->chunks[0], row->chunks[1],
               row->ends[0], row->ends[1], 0);
}

const struct importer connections_importer = {&connection_columns, learn_cells,
                                              check_row,           find_suspect,
                                              .store = store,      .withdraw = withdraw};
