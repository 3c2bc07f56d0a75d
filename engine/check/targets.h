/* Whether the cells, branches and points that connections name exist. */
#pragma once

#include "check/checker.h"
#include "resource/common/chunk.h"

/* The cells of one chunk at a time. It is a pool block. */
struct targets;
struct targets *targets_new(struct check *check);

/* Turns to a chunk, and to the table of locations in it. The texts must last until the next turn.
 * Damage in the chunk is the placement task's to report, and leaves less to compare here. */
bool targets_start(struct targets *targets, const char *type, bsb_chunk chunk,
                   const char *table_path);
/* Looks at rows `first` and on of that table. */
bool targets_check(struct targets *targets, const bsb_location *locations, uint64_t first,
                   uint64_t count);

bool targets_report_chunk(struct targets *targets);
bool targets_report_set(struct targets *targets);
