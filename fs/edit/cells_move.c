/* put --update --renumber. Once the rows are stored in place, their cells go to the chunks that
 * they now lie in. In each chunk those that stay come first, and then the others by their old ids.
 */
#include "edit/cell_columns.h"
#include "edit/cells_plan.h"

#include <math.h>
#include <stdlib.h>

enum { STEP_ROWS = 1 << 16 };

struct move {
    struct group *from, *to;
    uint64_t row; /* in `from` */
};

struct moving {
    struct cells_plan *plan;
    struct scope *scope;
    const char *type;
    GArray *moves;    /* by old id */
    int64_t *new_ids; /* by old id */
};

static const struct move *move_at(const struct moving *moving, size_t index)
{
    return index < moving->moves->len ? &g_array_index(moving->moves, struct move, index) : NULL;
}

/* A set that has source ids keeps them. */
static bool keep_old_ids(const struct moving *moving)
{
    const bsb_placement_layout *layout = moving->plan->layout;
    AUTO_RESULT bsb_column_info *info = NULL;
    if (ASK(moving->scope, bsb_placement_describe, &(bsb_cells){.type = moving->type},
            BSB_ADDITIONAL, SOURCE_ID, &info) ||
        !failed_with(ENOENT))
        return info;
    for (size_t i = 0; i < layout->count; i++) {
        const bsb_chunk_cells *chunk = &layout->chunks[i];
        g_autofree double *ids = allocate(chunk->cells, sizeof *ids);
        for (uint64_t row = 0; ids && row < chunk->cells; row++)
            ids[row] = (double)(chunk->first_id + row);
        bsb_batch batch = {chunk->chunk, .additional_count = 1,
                           .additional = &(bsb_additional){SOURCE_ID, .data = {chunk->cells, ids}}};
        if (!ids || !ASK(moving->scope, bsb_placement_update, moving->type, &batch, 0))
            return false;
    }
    return true;
}

/* A cell goes by its position, and an entity by its row's chunk. */
static bool find_moves(struct moving *moving, struct group *group)
{
    struct cells_plan *plan = moving->plan;
    bsb_cells cells = group_cells(plan, group);
    g_autofree double *xyz = allocate(group->count, sizeof(double[3]));
    if (!xyz || !ASK(moving->scope, bsb_placement_read_positions, &cells, 0, group->count, xyz))
        return false;
    for (uint64_t i = 0; i < group->count; i++) {
        const double *row = group_row(plan, group, i);
        if (!row)
            continue;
        double place[CELL_ROTATION] = {[CELL_CHUNK] = NAN};
        memcpy(place + CELL_X, xyz + 3 * i, sizeof(double[3]));
        if (isnan(place[CELL_X]))
            place[CELL_CHUNK] = isnan(row[CELL_CHUNK]) ? (double)group->chunk : row[CELL_CHUNK];
        bsb_chunk chunk;
        if (!cell_find_chunk(plan->import, place, &chunk))
            return fail_at_line(spool_line(&plan->import->spool, row));
        if (chunk != group->chunk)
            g_array_append_vals(moving->moves,
                                &(struct move){group, cells_plan_group(plan, chunk), i}, 1);
    }
    return true;
}

static void number_cells(struct moving *moving)
{
    struct cells_plan *plan = moving->plan;
    for (size_t i = 0; i < moving->moves->len; i++) {
        move_at(moving, i)->from->leaving++;
        move_at(moving, i)->to->count++;
    }
    cells_plan_sort(plan);
    uint64_t old_id = 0;
    uint64_t first_id = 0;
    const struct move *move = move_at(moving, 0);
    for (size_t i = 0, next = 1; i < plan->groups->len; i++) {
        struct group *group = plan->groups->pdata[i];
        group->first_id = old_id;
        group->next_free = first_id;
        for (uint64_t row = 0; row < group->old_count; row++, old_id++)
            if (move && move->from == group && move->row == row)
                move = move_at(moving, next++);
            else
                moving->new_ids[old_id] = (int64_t)group->next_free++;
        first_id += group->count - group->leaving;
    }
    for (size_t i = 0; (move = move_at(moving, i)); i++)
        moving->new_ids[move->from->first_id + move->row] = (int64_t)move->to->next_free++;
}

static int compare_moves(const void *a, const void *b)
{
    const struct move *first = a;
    const struct move *second = b;
    if (first->to != second->to)
        return first->to->chunk < second->to->chunk ? -1 : 1;
    return first->row < second->row ? -1 : 1;
}

/* `moves` are all that leave one chunk. It may have gained cells already. */
static bool move_cells(const struct moving *moving, struct move *moves, size_t count)
{
    struct scope *scope = moving->scope;
    bsb_chunk chunk = moves->from->chunk;
    g_autoptr(CellColumns) columns = cell_columns_load(scope, moving->type, chunk);
    g_autofree uint64_t *rows =
        columns ? allocate(cell_columns_count(columns), sizeof *rows) : NULL;
    if (!rows || !ASK(scope, bsb_placement_clear, moving->type, (bsb_chunks){1, &chunk}, BSB_FORCE))
        return false;
    size_t staying = 0;
    for (uint64_t row = 0, next = 0; row < cell_columns_count(columns); row++)
        if (next < count && moves[next].row == row)
            next++;
        else
            rows[staying++] = row;
    if (staying && !cell_columns_append(columns, scope, chunk, rows, staying, BSB_FILL_IN))
        return false;
    qsort(moves, count, sizeof *moves, compare_moves);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && moves[end].to == moves[first].to; end++)
            rows[end - first] = moves[end].row;
        if (!cell_columns_append(columns, scope, moves[first].to->chunk, rows, end - first,
                                 BSB_FILL_IN))
            return false;
    }
    return true;
}

/* ---- Connections ---- */

/* How the ids of one end of a set change. Connections still have the rows that cells had. */
struct end {
    const bsb_placement_layout *layout;
    const int64_t *new_ids; /* NULL for another type */
};

static bool renumber(const struct end *end, bsb_chunk id, bsb_location *locations, size_t count)
{
    const bsb_chunk_cells *chunk = layout_find_chunk(end->layout, id);
    for (size_t i = 0; i < count; i++) {
        if (!chunk || (uint64_t)locations[i].cell >= chunk->cells)
            return fail(EINVAL, "it has a connection to a cell that does not exist, which could "
                                "not follow; see bsbfs check");
        int64_t old_id = (int64_t)chunk->first_id + locations[i].cell;
        locations[i].cell = end->new_ids ? end->new_ids[old_id] : old_id;
    }
    return true;
}

/* Into two files, one for each end. `room` has STEP_ROWS for each. */
static bool stage_connections(struct scope *scope, const char *tag, const struct end ends[2],
                              const int fds[2], bsb_location *room, uint64_t *rows)
{
    bsb_connections selection = {tag, .numbering = BSB_CHUNK_IDS};
    AUTO_RESULT bsb_blocks *blocks = NULL;
    bool ok = ASK(scope, bsb_connectivity_blocks, &selection, &blocks);
    for (size_t i = 0; ok && i < blocks->count; i++) {
        const bsb_block *block = &blocks->blocks[i];
        while (ok && *rows < block->first + block->rows) {
            size_t step = MIN(block->first + block->rows - *rows, STEP_ROWS);
            ok = ASK(scope, bsb_connectivity_read, &selection, *rows, step, room, room + step);
            for (size_t end = 0; ok && end < 2; end++)
                ok =
                    renumber(&ends[end], end ? block->post : block->pre, room + end * step, step) &&
                    io_write(fds[end], IO_HERE, step * sizeof *room, room + end * step);
            *rows += step;
        }
    }
    return ok;
}

static bool reconnect(struct scope *scope, const char *tag, const struct end ends[2])
{
    FD_AUTO int pre = io_stage(scope->view->staging);
    FD_AUTO int post = io_stage(scope->view->staging);
    g_autofree bsb_location *room = g_new(bsb_location, (size_t)2 * STEP_ROWS);
    uint64_t rows = 0;
    bool ok = pre >= 0 && post >= 0 &&
              stage_connections(scope, tag, ends, (int[]){pre, post}, room, &rows) &&
              ASK(scope, bsb_connectivity_clear, tag, 0);
    for (uint64_t first = 0; ok && first < rows; first += STEP_ROWS) {
        size_t step = MIN(rows - first, STEP_ROWS);
        ok = io_read(pre, first * sizeof *room, step * sizeof *room, room) &&
             io_read(post, first * sizeof *room, step * sizeof *room, room + step) &&
             ASK(scope, bsb_connect, tag, NULL, NULL, (bsb_locations){step, room},
                 (bsb_locations){step, room + step}, 0);
    }
    return ok ||
           fail(failure_current()->code, "connectivity/%s: %s", tag, failure_current()->message);
}

static bool follow_cells(const struct moving *moving, const char *tag)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    AUTO_RESULT bsb_placement_layout *other = NULL;
    if (!ASK(moving->scope, bsb_connectivity_describe, tag, &info))
        return false;
    bool is_pre = same(info->pre, moving->type);
    bool is_post = same(info->post, moving->type);
    if (!is_pre && !is_post)
        return true;
    if (!ASK(moving->scope, bsb_placement_locate,
             &(bsb_cells){.type = is_pre ? info->post : info->pre}, &other))
        return false;
    struct end own = {moving->plan->layout, moving->new_ids};
    struct end foreign = {.layout = other};
    return reconnect(moving->scope, tag,
                     (struct end[]){is_pre ? own : foreign, is_post ? own : foreign});
}

bool cells_move(struct cells_plan *plan)
{
    g_autoptr(GArray) moves = g_array_new(false, false, sizeof(struct move));
    g_autofree int64_t *new_ids = allocate(plan->old_count, sizeof *new_ids);
    struct moving moving = {plan, plan->scope, plan->import->node->object, moves, new_ids};
    bool ok = new_ids && keep_old_ids(&moving);
    for (unsigned i = 0, known = plan->groups->len; ok && i < known; i++) {
        struct group *group = plan->groups->pdata[i];
        ok = !group->rows || find_moves(&moving, group);
    }
    if (!ok || !moves->len)
        return ok;
    number_cells(&moving);
    for (size_t first = 0, count; ok && first < moves->len; first += count) {
        struct move *leaving = &g_array_index(moves, struct move, first);
        count = leaving->from->leaving;
        ok = move_cells(&moving, leaving, count);
    }
    AUTO_RESULT bsb_names *tags = NULL;
    ok = ok && ASK(plan->scope, bsb_connectivity_list, &tags);
    for (size_t i = 0; ok && i < tags->count; i++)
        ok = follow_cells(&moving, tags->names[i]);
    g_autoptr(GString) moved = put_count(g_string_new(NULL), moves->len, "cell");
    view_tell(plan->scope->view, "%s changed chunks, which shifts ids", moved->str);
    return ok;
}
