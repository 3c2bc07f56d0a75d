/* connections.csv. */
#include "edit/importer.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH_ROWS = 1 << 18 };

static const char *const end_names[] = {"pre", "post"};

static bool count_cells(struct import *import, struct scope *scope)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    return ASK(scope, bsb_connectivity_describe, import->node->object, &info) &&
           ASK(scope, bsb_placement_count, &(bsb_cells){.type = info->pre},
               &import->cell_counts[0]) &&
           ASK(scope, bsb_placement_count, &(bsb_cells){.type = info->post},
               &import->cell_counts[1]);
}

static bool check_cells(const struct import *import, const double *row)
{
    for (size_t end = 0; end < 2; end++)
        if (row[3 * end] < 0 || row[3 * end] >= (double)import->cell_counts[end])
            return fail(EINVAL, "%s is %.0f, but that type has %" PRIu64 " cells, from 0",
                        end_names[end], row[3 * end], import->cell_counts[end]);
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
    /* Cells may have been added since they were counted. */
    SCOPE(scope);
    return check_cells(import, row) ||
           (!import->options.missing && scope_read(&scope, import->view) &&
            count_cells(import, &scope) && check_cells(import, row));
}

static bool note_last_row(struct import *import, struct scope *scope)
{
    const double *row = spool_row(&import->spool, import->spool.rows - 1);
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!ASK(scope, bsb_connectivity_describe, import->node->object, &info))
        return false;
    for (size_t end = 0; end < 2; end++, row += 3) {
        AUTO_RESULT bsb_placement_layout *layout = NULL;
        if (!ASK(scope, bsb_placement_locate, &(bsb_cells){.type = end ? info->post : info->pre},
                 &layout))
            return false;
        const bsb_chunk_cells *chunk = layout_find(layout, (uint64_t)row[0]);
        import->last_row.chunks[end] = chunk->chunk;
        import->last_row.ends[end] = (bsb_location){(int64_t)row[0] - (int64_t)chunk->first_id,
                                                    (int64_t)row[1], (int64_t)row[2]};
    }
    return true;
}

static bool store(struct import *import, struct scope *scope)
{
    struct spool *spool = &import->spool;
    const char *tag = import->node->object;
    if (!count_cells(import, scope) ||
        (import->options.mode == IMPORT_REPLACE && !ASK(scope, bsb_connectivity_clear, tag, 0)))
        return false;
    size_t room = MIN(spool->rows - import->stored_rows, BATCH_ROWS);
    g_autofree bsb_location *ends = g_new(bsb_location, 2 * room);
    for (uint64_t first = import->stored_rows; first < spool->rows; first += room) {
        size_t count = MIN(room, spool->rows - first);
        for (size_t i = 0; i < count; i++) {
            const double *row = spool_row(spool, first + i);
            if (!check_cells(import, row))
                return fail_at_line(spool_line(spool, row));
            ends[i] = (bsb_location){(int64_t)row[0], (int64_t)row[1], (int64_t)row[2]};
            ends[room + i] = (bsb_location){(int64_t)row[3], (int64_t)row[4], (int64_t)row[5]};
        }
        if (!ASK(scope, bsb_connect, tag, NULL, NULL, (bsb_locations){count, ends},
                 (bsb_locations){count, ends + room}, 0))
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

const struct importer connections_importer = {&connection_columns, count_cells, check_row,
                                              .store = store, .withdraw = withdraw};
