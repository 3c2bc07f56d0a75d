#include "census/placed_cell.h"

#include "format/morphology.h"

bool cell_load(struct scope *scope, const char *type, const bsb_placement_layout *layout,
               uint64_t id, struct cell *cell)
{
    const bsb_chunk_cells *chunk = layout->count ? layout_find(layout, id) : NULL;
    if (!chunk || id - chunk->first_id >= chunk->cells)
        return fail(ENOENT, "the set no longer has this cell");
    *cell = (struct cell){
        id, chunk->chunk, {type, .chunks = {1, &cell->chunk}}, .row = id - chunk->first_id};
    int64_t index;
    if (!ASK(scope, bsb_placement_read_positions, &cell->selection, cell->row, 1, cell->position) ||
        !ASK(scope, bsb_placement_read_morphologies, &cell->selection, cell->row, 1, &index) ||
        !ASK(scope, bsb_placement_morphologies, &cell->selection, &cell->names))
        return false;
    cell->morphology = index >= 0 && cell->names ? cell->names->names[index] : NULL;
    return true;
}

bool cell_has_morphology(struct scope *scope, const struct cell *cell, bool *has)
{
    *has = false;
    return !cell->morphology || ASK(scope, bsb_morphology_has, cell->morphology, has);
}

bool load_morphology(struct scope *scope, const char *name, bsb_morphology **result)
{
    if (!ASK(scope, bsb_morphology_load, name, result))
        return false;
    const bsb_morphology *morphology = *result;
    return morphology->point_count * morphology_width(morphology) + morphology->branch_count <=
               (size_t)MAX_MORPHOLOGY_POINTS * 8 ||
           fail(EIO, "the morphology is too large to show");
}

bool cell_place_morphology(struct scope *scope, const struct cell *cell, bsb_morphology **result)
{
    bool has;
    if (!cell_has_morphology(scope, cell, &has) ||
        (has && !load_morphology(scope, cell->morphology, result)))
        return false;
    const bsb_morphology *morphology = *result;
    if (!has)
        return true;
    g_autofree bsb_location *locations = allocate(morphology->point_count, sizeof *locations);
    g_autofree double *xyz = allocate(morphology->point_count, sizeof(double[3]));
    if (!locations || !xyz)
        return false;
    int64_t id = (int64_t)cell->id;
    for (size_t branch = 0; branch < morphology->branch_count; branch++) {
        int64_t start = branch_start(morphology, branch);
        for (int64_t row = start; row < morphology->branches[branch].end; row++)
            locations[row] = (bsb_location){id, (int64_t)branch, row - start};
    }
    if (!ASK(scope, bsb_placement_read_points, cell->selection.type, locations,
             morphology->point_count, xyz))
        return false;
    for (size_t row = 0; row < morphology->point_count; row++)
        memcpy((double *)morphology_point(morphology, (int64_t)row), xyz + 3 * row,
               sizeof(double[3]));
    return true;
}
