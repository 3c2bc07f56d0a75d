#include "results/recorded.h"

double cell_isi_mean_ms(const struct recorded_cell *cell)
{
    uint64_t count = cell_intervals(cell);
    return count ? (cell->last_ms - cell->first_ms) / (double)count : NAN;
}

double cell_isi_cv(const struct recorded_cell *cell)
{
    double mean = cell_isi_mean_ms(cell);
    double shift = mean - cell->first_interval_ms;
    return mean > 0
               ? sqrt(fmax(cell->squares / (double)cell_intervals(cell) - shift * shift, 0)) / mean
               : NAN;
}

static int compare_type(const void *type, const void *group)
{
    return strcmp(type, ((const struct cell_group *)group)->type);
}

const struct cell_group *activity_find_group(const struct activity *activity, const char *type)
{
    return activity->group_count ? bsearch(type, activity->groups, activity->group_count,
                                           sizeof *activity->groups, compare_type)
                                 : NULL;
}

const struct recorded_cell *group_find_cell(const struct cell_group *group, int64_t id)
{
    return bsearch(&id, group->cells, group->count, sizeof *group->cells, compare_uint64);
}
