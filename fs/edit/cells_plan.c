#include "edit/cells_plan.h"

#include <inttypes.h>
#include <math.h>

struct group *cells_plan_group(struct cells_plan *plan, bsb_chunk chunk)
{
    struct group *group = g_hash_table_lookup(plan->by_chunk, &chunk);
    if (!group) {
        group = g_new0(struct group, 1);
        group->chunk = chunk;
        g_hash_table_add(plan->by_chunk, group);
        g_ptr_array_add(plan->groups, group);
    }
    return group;
}

static void group_free(void *item)
{
    struct group *group = item;
    g_free(group->spool_rows);
    g_free(group);
}

const double *group_row(const struct cells_plan *plan, const struct group *group, uint64_t cell)
{
    uint64_t row = group->spool_rows[cell];
    return row ? spool_row(&plan->import->spool, row - 1) : NULL;
}

static bool check_names_cell(const struct cells_plan *plan, const double *row)
{
    if (isnan(row[CELL_ID]))
        return fail(EINVAL, "an update needs the id of the cell");
    if (row[CELL_ID] < 0 || row[CELL_ID] >= (double)plan->old_count)
        return fail(EINVAL, "the id is %.0f, but the set has %" PRIu64 " cells, from 0",
                    row[CELL_ID], plan->old_count);
    bsb_chunk chunk = layout_find(plan->layout, (uint64_t)row[CELL_ID])->chunk;
    return isnan(row[CELL_CHUNK]) || row[CELL_CHUNK] == (double)chunk ||
           plan->import->options.renumbers ||
           fail(EINVAL,
                "an update cannot take cell %.0f out of its chunk, %" PRIu64 ", unless it "
                "has --renumber",
                row[CELL_ID], chunk);
}

static bool decide_by_id(struct cells_plan *plan)
{
    struct spool *spool = &plan->import->spool;
    enum import_mode mode = plan->import->options.mode;
    bool leaves_positions = plan->import->options.is_exact && !cells_gives(plan->import, CELL_X);
    plan->by_id = mode == IMPORT_UPDATE ||
                  (mode == IMPORT_REPLACE && spool->rows == plan->old_count && !leaves_positions);
    for (uint64_t i = 0; plan->by_id && i < spool->rows; i++) {
        const double *row = spool_row(spool, i);
        plan->by_id = check_names_cell(plan, row);
        if (!plan->by_id && mode == IMPORT_UPDATE)
            return fail_at_line(spool_line(spool, row));
    }
    return true;
}

static struct group *find_group(struct cells_plan *plan, const double *row)
{
    bsb_chunk chunk = plan->by_id ? layout_find(plan->layout, (uint64_t)row[CELL_ID])->chunk : 0;
    return plan->by_id || cell_find_chunk(plan->import, row, &chunk) ||
                   fail_at_line(spool_line(&plan->import->spool, row))
               ? cells_plan_group(plan, chunk)
               : NULL;
}

static int compare_groups(const void *a, const void *b)
{
    bsb_chunk first = (*(struct group *const *)a)->chunk;
    bsb_chunk second = (*(struct group *const *)b)->chunk;
    return (first > second) - (first < second);
}

void cells_plan_sort(struct cells_plan *plan)
{
    g_ptr_array_sort(plan->groups, compare_groups);
}

static bool count_groups(struct cells_plan *plan)
{
    struct import *import = plan->import;
    bool appends = import->options.mode == IMPORT_APPEND;
    for (uint64_t i = import->stored_rows; i < import->spool.rows; i++) {
        struct group *group = find_group(plan, spool_row(&import->spool, i));
        if (!group)
            return false;
        group->rows++;
    }
    cells_plan_sort(plan);
    plan->in_place = !appends;
    uint64_t id = 0;
    for (unsigned i = 0; i < plan->groups->len; i++) {
        struct group *group = plan->groups->pdata[i];
        group->count = plan->by_id ? group->old_count : group->rows;
        group->first_id = id + (appends ? group->old_count : 0);
        id = group->first_id + group->count;
        plan->in_place &= group->count == group->old_count;
        if (group->rows && !(group->spool_rows = allocate(group->count, sizeof(uint64_t))))
            return false;
    }
    return true;
}

static bool place_named(const struct cells_plan *plan, struct group *group, const double *row,
                        uint64_t *cell)
{
    double place = row[CELL_ID] - (double)group->first_id;
    if (place < 0 || place >= (double)group->count)
        return fail(EINVAL,
                    "the id is %.0f, but this cell gets %" PRIu64 "%s, as ids follow from chunk "
                    "order; bsbfs put --renumber gives new ids, and keeps these as " SOURCE_ID,
                    row[CELL_ID], group->first_id + (place < 0 ? 0 : group->count - 1),
                    group->count == 1 ? ""
                    : place < 0       ? " or more"
                                      : " or less");
    *cell = (uint64_t)place;
    const double *twin = group_row(plan, group, *cell);
    return !twin || fail(EINVAL, "the id %.0f is repeated from line %" PRIu64, row[CELL_ID],
                         spool_line(&plan->import->spool, twin));
}

/* Rows with an id take its place. The others then fill what is left of their chunk, in order. */
static bool place_rows(struct cells_plan *plan, bool named)
{
    struct spool *spool = &plan->import->spool;
    for (uint64_t i = plan->import->stored_rows; i < spool->rows; i++) {
        const double *row = spool_row(spool, i);
        if (named == (bool)isnan(row[CELL_ID]))
            continue;
        struct group *group = find_group(plan, row);
        while (!named && group->spool_rows[group->next_free])
            group->next_free++;
        uint64_t cell = group->next_free;
        if (named && !place_named(plan, group, row, &cell))
            return fail_at_line(spool_line(spool, row));
        group->spool_rows[cell] = i + 1;
    }
    return true;
}

/* pandas, R and spreadsheets change the last digits. */
static bool is_same_place(const double a[3], const double b[3])
{
    bool is_same = true;
    for (size_t k = 0; k < 3; k++)
        is_same &= a[k] == b[k] || (isnan(a[k]) && isnan(b[k])) ||
                   fabs(a[k] - b[k]) <= 1e-6 * fmax(fabs(a[k]), 1);
    return is_same;
}

/* A row without an id is an old cell only if it has that cell's position. */
static bool find_new_cell(const struct cells_plan *plan, const struct group *group,
                          const double **found)
{
    bsb_cells cells = group_cells(plan, group);
    g_autofree double *old = allocate(group->count, sizeof(double[3]));
    if (!old || !ASK(plan->scope, bsb_placement_read_positions, &cells, 0, group->count, old))
        return false;
    for (uint64_t i = 0; !*found && i < group->count; i++) {
        const double *row = group_row(plan, group, i);
        if ((isnan(row[CELL_ID]) || isnan(row[CELL_X])) &&
            !is_same_place(old + 3 * i, row + CELL_X))
            *found = row;
    }
    return true;
}

static bool clear_set(struct cells_plan *plan, const char *reason)
{
    bsb_cells cells = node_cells(plan->import->node);
    AUTO_RESULT bsb_names *keys = NULL;
    if (!ASK(plan->scope, bsb_placement_keys, cells.type, &keys))
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(plan->scope, bsb_placement_describe, &cells, BSB_ADDITIONAL, keys->names[i],
                 &info))
            return false;
        if (info->shape.rank && info->stored_rows)
            return fail(EBUSY,
                        "%s: the additional data '%s', which the CSV does not show, would be lost",
                        reason, keys->names[i]);
    }
    plan->in_place = false;
    return import_back_up(plan->import) &&
           (ASK(plan->scope, bsb_placement_clear, cells.type, (bsb_chunks){0}, 0) ||
            fail(failure_current()->code, "%s: %s", reason, failure_current()->message));
}

static bool has_ids(struct import *import)
{
    for (uint64_t i = import->stored_rows; i < import->spool.rows; i++)
        if (!isnan(spool_row(&import->spool, i)[CELL_ID]))
            return true;
    return false;
}

/* Ids follow from all chunks. Rows that are appended without one need only their own. */
static bool count_old_cells(struct cells_plan *plan)
{
    struct import *import = plan->import;
    bsb_cells cells = node_cells(import->node);
    if (import->options.mode == IMPORT_APPEND && !has_ids(import)) {
        for (uint64_t i = import->stored_rows; i < import->spool.rows; i++)
            if (!find_group(plan, spool_row(&import->spool, i)))
                return false;
        for (unsigned i = 0; i < plan->groups->len; i++) {
            struct group *group = plan->groups->pdata[i];
            cells = group_cells(plan, group);
            if (!ASK(plan->scope, bsb_placement_count, &cells, &group->old_count))
                return false;
        }
        return true;
    }
    if (!ASK(plan->scope, bsb_placement_locate, &cells, &plan->layout))
        return false;
    for (size_t i = 0; i < plan->layout->count; i++) {
        const bsb_chunk_cells *chunk = &plan->layout->chunks[i];
        cells_plan_group(plan, chunk->chunk)->old_count = chunk->cells;
        plan->old_count += chunk->cells;
    }
    return true;
}

bool cells_plan_make(struct cells_plan *plan, struct import *import, struct scope *scope)
{
    *plan = (struct cells_plan){import, scope,
                                .by_chunk = g_hash_table_new(g_int64_hash, g_int64_equal),
                                .groups = g_ptr_array_new_with_free_func(group_free)};
    /* The set is cleared before ids are judged, as only then is it safe to advise new ones. */
    if (!count_old_cells(plan) || !decide_by_id(plan) || !count_groups(plan) ||
        (import->options.mode == IMPORT_REPLACE && !plan->in_place &&
         !clear_set(plan, "cells would come, go or change chunks")) ||
        !place_rows(plan, true) || !place_rows(plan, false))
        return false;
    const double *new_cell = NULL;
    for (unsigned i = 0; plan->in_place && !plan->by_id && !new_cell && i < plan->groups->len; i++)
        if (!find_new_cell(plan, plan->groups->pdata[i], &new_cell))
            return false;
    return !new_cell ||
           clear_set(plan, "a cell has another position, and no id to say which it is") ||
           fail_at_line(spool_line(&import->spool, new_cell));
}

void cells_plan_clear(struct cells_plan *plan)
{
    bsb_free(plan->layout);
    g_hash_table_unref(plan->by_chunk);
    g_ptr_array_unref(plan->groups);
}
