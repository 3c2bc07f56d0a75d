/* One cell where it stands. All of it comes from the cell's own chunk. */
#pragma once

#include "view/generator.h"

struct cell {
    uint64_t id;
    bsb_chunk chunk;
    bsb_cells selection; /* of that chunk */
    uint64_t row;        /* in it */
    double position[3];
    bsb_names *names;
    const char *morphology; /* one of them, or NULL */
};

static inline void cell_clear(struct cell *cell)
{
    bsb_free(cell->names);
}

#define CELL(name) __attribute__((cleanup(cell_clear))) struct cell name = {0}

/* `layout` is that of the whole type, whose name must outlast the cell. ENOENT if it lacks the id.
 */
bool cell_load(struct scope *scope, const char *type, const bsb_placement_layout *layout,
               uint64_t id, struct cell *cell);

/* A cell can name a morphology that has been removed. */
bool cell_has_morphology(struct scope *scope, const struct cell *cell, bool *has);

/* Its morphology, turned and moved into place. `*result` stays NULL if it has none. */
bool cell_place_morphology(struct scope *scope, const struct cell *cell, bsb_morphology **result);

/* bsb_morphology_load, but EIO for one that is too large to show. */
bool load_morphology(struct scope *scope, const char *name, bsb_morphology **result);
