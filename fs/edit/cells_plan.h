/* Which cell each row of a cells.csv stands for. */
#pragma once

#include "edit/importer.h"
#include "format/printers/text.h"

/* The cells of one chunk that are written, each with its row or without. */
struct group {
    bsb_chunk chunk;
    uint64_t rows, old_count;
    uint64_t count;
    uint64_t first_id;
    uint64_t *spool_rows; /* by cell: its row of the spool plus one, or 0 */
    uint64_t next_free;
    uint64_t leaving; /* for other chunks, in cells_move.c */
};

struct cells_plan {
    struct import *import;
    struct scope *scope;
    /* The set as it was. An append without ids has neither, and groups only where it adds. */
    bsb_placement_layout *layout;
    uint64_t old_count;
    GHashTable *by_chunk;
    GPtrArray *groups; /* in chunk order */
    bool by_id;        /* every row names a cell that is there, and leaves it in its chunk */
    bool in_place;     /* no cell comes or goes, so what the table does not show stays */
};

/* Where cells come and go in a replacement, this clears the set. Whatever the result,
 * cells_plan_clear must follow. */
bool cells_plan_make(struct cells_plan *plan, struct import *import, struct scope *scope);
void cells_plan_clear(struct cells_plan *plan);

/* Adds one at the end if there is none. */
struct group *cells_plan_group(struct cells_plan *plan, bsb_chunk chunk);
void cells_plan_sort(struct cells_plan *plan);

/* NULL for a cell that an update leaves as it is. */
const double *group_row(const struct cells_plan *plan, const struct group *group, uint64_t cell);

static inline bsb_cells group_cells(const struct cells_plan *plan, const struct group *group)
{
    return (bsb_cells){plan->import->node->object, .chunks = {1, &group->chunk}};
}

/* cells.c. The first gives the row's own chunk, or else the one that its position lies in. */
bool cell_find_chunk(const struct import *import, const double *row, bsb_chunk *chunk);
bool cell_check_triples(const double xyz[3], const double rotation[3]);

/* Whether the table has the column. */
bool cells_gives(const struct import *import, size_t column);

/* cells_store.c and cells_move.c */
bool cells_store(struct import *import, struct scope *scope);
bool cells_move(struct cells_plan *plan);
