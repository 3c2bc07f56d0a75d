/* Puts a caller's cells into a chunk. */
#pragma once

#include "resource/placement/column.h"

/* Stands for the values of a float column that the caller will write itself. */
extern const double batch_deferred[1];

/* What needs no file to tell: lengths, ranges and names. Gives the number of cells. */
bool batch_check(const bsb_batch *batch, bool appends, uint64_t *count);

/* bsb_placement_append or bsb_placement_update. */
bool batch_store(struct call *call, struct placement *set, const bsb_batch *batch, bool appends);
