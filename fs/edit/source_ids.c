#include "edit/source_ids.h"

#include <math.h>
#include <stdlib.h>

struct source_ids {
    size_t count;
    struct named_cell {
        double source_id, id;
    } cells[]; /* by source id */
};

static int compare(const void *a, const void *b)
{
    double first = ((const struct named_cell *)a)->source_id;
    double second = ((const struct named_cell *)b)->source_id;
    return (first > second) - (first < second);
}

struct source_ids *source_ids_load(struct scope *scope, const char *type)
{
    bsb_cells cells = {.type = type};
    uint64_t count;
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_count, &cells, &count) ||
        (!ASK(scope, bsb_placement_describe, &cells, BSB_ADDITIONAL, SOURCE_ID, &info) &&
         !failed_with(ENOENT)))
        return NULL;
    if (!info || info->shape.rank) {
        failure_set(EINVAL,
                    "the cells of '%s' have no " SOURCE_ID "; bsbfs put --renumber keeps "
                    "the ids of their table as that",
                    type);
        return NULL;
    }
    g_autofree double *values = allocate(count, sizeof *values);
    g_autofree struct source_ids *ids = allocate(1, sizeof *ids + count * sizeof *ids->cells);
    if (!values || !ids ||
        !ASK(scope, bsb_placement_read_additional, &cells, SOURCE_ID, 0, count, values))
        return NULL;
    for (uint64_t id = 0; id < count; id++)
        if (!isnan(values[id]))
            ids->cells[ids->count++] = (struct named_cell){values[id], (double)id};
    qsort(ids->cells, ids->count, sizeof *ids->cells, compare);
    return g_steal_pointer(&ids);
}

bool source_ids_find(const struct source_ids *ids, double *id)
{
    const struct named_cell *cell = bsearch(&(struct named_cell){.source_id = *id}, ids->cells,
                                            ids->count, sizeof *ids->cells, compare);
    if (!cell)
        return fail(EINVAL, "no cell has the " SOURCE_ID " %.0f", *id);
    bool twin_before = cell > ids->cells && cell[-1].source_id == *id;
    bool twin_after = cell + 1 < ids->cells + ids->count && cell[1].source_id == *id;
    if (twin_before || twin_after)
        return fail(EINVAL, "several cells have the " SOURCE_ID " %.0f", *id);
    *id = cell->id;
    return true;
}
