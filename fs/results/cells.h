/* What the network says of the recorded cells of a run that is joined to it. */
#pragma once

#include "results/recorded.h"

/* For the cells [first, first + count) of the group: their positions, unless `xyz` is NULL, and the
 * index of their labels among `sets`, unless that is NULL. */
bool group_load(struct scope *scope, const struct cell_group *group, const bsb_labelsets *sets,
                size_t first, size_t count, double *xyz, int64_t *labels);
