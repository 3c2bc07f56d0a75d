/* Stores the rows of a cells.csv, a chunk at a time. */
#include "edit/cells_plan.h"
#include "format/printers/csv.h"

#include <inttypes.h>
#include <math.h>

/* One chunk's cells, a column after the other, each as the engine takes it. */
struct block {
    const struct cells_plan *plan;
    const struct group *group;
    bsb_cells cells;
    double *values;
    uint64_t *filled; /* how many cells have each column */
    bool *wanted;
};

static const struct column *heading(const struct block *block, size_t column)
{
    return sheet_column(block->plan->import->sheet, column);
}

static double *column_of(const struct block *block, size_t column)
{
    return block->values + column * block->group->count;
}

static bsb_column kind_of(size_t column)
{
    return column >= CELL_KEYS         ? BSB_ADDITIONAL
           : column == CELL_LABELS     ? BSB_LABELS
           : column == CELL_MORPHOLOGY ? BSB_MORPHOLOGY
           : column >= CELL_ROTATION   ? BSB_ROTATION
                                       : BSB_POSITION;
}

static bool count_stored(const struct cells_plan *plan, const bsb_cells *cells, size_t column,
                         uint64_t *rows)
{
    const char *key = sheet_column(plan->import->sheet, column)->name;
    AUTO_RESULT bsb_column_info *info = NULL;
    bool ok = ASK(plan->scope, bsb_placement_describe, cells, kind_of(column), key, &info);
    *rows = ok ? info->stored_rows : 0;
    return ok || (column >= CELL_KEYS && failed_with(ENOENT));
}

/* A column that the table has is written if it has values, or if it blanks old ones. The cells
 * start with what they have, as a row may give only one coordinate, and an update only some rows.
 */
static bool load(struct block *block)
{
    const struct cells_plan *plan = block->plan;
    uint64_t count = block->group->count;
    size_t width = sheet_width(plan->import->sheet);
    for (size_t i = 0; i < width * count; i++)
        block->values[i] = NAN;
    for (size_t k = CELL_X; plan->in_place && k < width; k++) {
        uint64_t stored = 0;
        if (cells_gives(plan->import, k) && !count_stored(plan, &block->cells, k, &stored))
            return false;
        block->wanted[k] = stored;
        if (stored && k >= CELL_KEYS && block->group->rows < count &&
            !ASK(plan->scope, bsb_placement_read_additional, &block->cells, heading(block, k)->name,
                 0, count, column_of(block, k)))
            return false;
    }
    /* A cell without a rotation is not turned, once others are. */
    double *rotations = column_of(block, CELL_ROTATION);
    memset(rotations, 0, count * sizeof(double[3]));
    uint64_t turned;
    return !plan->in_place ||
           (count_stored(plan, &block->cells, CELL_ROTATION, &turned) &&
            ASK(plan->scope, bsb_placement_read_rotations, &block->cells, 0, turned, rotations) &&
            ASK(plan->scope, bsb_placement_read_positions, &block->cells, 0, count,
                column_of(block, CELL_X)));
}

static bool take_row(struct block *block, uint64_t cell, const double *row)
{
    struct import *import = block->plan->import;
    double *xyz = column_of(block, CELL_X) + 3 * cell;
    double *rotation = column_of(block, CELL_ROTATION) + 3 * cell;
    /* BSB can have stored NaN, also for one of the three, and such a cell may stay as it is. */
    bool had_gap = !cell_check_triples(xyz, rotation);
    bool had_nan = isnan(rotation[0]);
    for (size_t k = CELL_X; k < import->spool.width - 1; k++) {
        if (!cells_gives(import, k))
            continue;
        *(k < CELL_ROTATION     ? xyz + (k - CELL_X)
          : k < CELL_MORPHOLOGY ? rotation + (k - CELL_ROTATION)
                                : column_of(block, k) + cell) = row[k];
        block->filled[k] += isnan(row[k]) ? 0 : 1;
    }
    if (!had_gap && !cell_check_triples(xyz, rotation))
        return fail_at_line(spool_line(&import->spool, row));
    /* BSB needs a rotation wherever there is a morphology. */
    bool has_shape = !isnan(row[CELL_MORPHOLOGY]);
    bool keeps_nan = had_gap || (had_nan && (!has_shape || import->options.flags & BSB_AS_STORED));
    if (isnan(rotation[0]) && !keeps_nan)
        rotation[0] = rotation[1] = rotation[2] = 0;
    block->filled[CELL_ROTATION] += has_shape;
    return true;
}

static bool is_wanted(const struct block *block, size_t column, size_t span)
{
    bool wanted = false;
    for (size_t k = column; k < column + span; k++)
        wanted |= block->wanted[k] || block->filled[k];
    return wanted;
}

static bsb_floats floats_of(const struct block *block, size_t column, size_t span)
{
    return is_wanted(block, column, span)
               ? (bsb_floats){block->group->count, column_of(block, column)}
               : (bsb_floats){0};
}

static bool number_morphologies(const struct block *block, struct text_numbers *texts,
                                int64_t *numbers)
{
    const struct group *group = block->group;
    struct scope *scope = block->plan->scope;
    AUTO_RESULT bsb_names *old = NULL;
    if (group->rows < group->count &&
        !(ASK(scope, bsb_placement_morphologies, &block->cells, &old) &&
          ASK(scope, bsb_placement_read_morphologies, &block->cells, 0, group->count, numbers)))
        return false;
    for (uint64_t i = 0; i < group->count; i++) {
        const double *row = group_row(block->plan, group, i);
        const char *name = row ? import_text(block->plan->import, row, CELL_MORPHOLOGY)
                           : old && numbers[i] >= 0 ? old->names[numbers[i]]
                                                    : NULL;
        numbers[i] = text_number(texts, name) - 1;
    }
    return true;
}

static bool number_labels(const struct block *block, struct text_numbers *texts, int64_t *numbers)
{
    const struct group *group = block->group;
    struct scope *scope = block->plan->scope;
    AUTO_RESULT bsb_labelsets *old = NULL;
    if (group->rows < group->count &&
        !(ASK(scope, bsb_placement_labelsets, block->cells.type, &old) &&
          ASK(scope, bsb_placement_read_labels, &block->cells, 0, group->count, numbers)))
        return false;
    for (uint64_t i = 0; i < group->count; i++) {
        const double *row = group_row(block->plan, group, i);
        g_autofree char *kept =
            row || !numbers[i] ? NULL : labels_join(bsb_labelsets_find(old, numbers[i])->labels);
        numbers[i] =
            text_number(texts, row ? import_text(block->plan->import, row, CELL_LABELS) : kept);
    }
    return true;
}

static bool write_block(const struct block *block)
{
    const struct cells_plan *plan = block->plan;
    uint64_t count = block->group->count;
    size_t width = sheet_width(plan->import->sheet);
    g_autofree int64_t *numbers = allocate(count, 2 * sizeof *numbers);
    g_autofree bsb_additional *additional = g_new0(bsb_additional, width);
    if (!numbers)
        return false;
    bsb_batch batch = {
        .chunk = block->group->chunk,
        .entities = block->filled[CELL_X] || plan->in_place ? 0 : count,
        .positions = floats_of(block, CELL_X, 3),
        .rotations = floats_of(block, CELL_ROTATION, 3),
        .additional = additional,
    };
    memcpy(batch.chunk_size, plan->import->chunk_size, sizeof batch.chunk_size);
    for (size_t k = CELL_KEYS; k < width; k++)
        if (is_wanted(block, k, 1))
            additional[batch.additional_count++] =
                (bsb_additional){heading(block, k)->name, .data = floats_of(block, k, 1)};
    if (is_wanted(block, CELL_MORPHOLOGY, 1))
        batch.morphologies = (bsb_integers){count, numbers};
    if (is_wanted(block, CELL_LABELS, 1))
        batch.labels = (bsb_integers){count, numbers + count};
    struct text_numbers morphologies;
    struct text_numbers labels;
    text_numbers_init(&morphologies);
    text_numbers_init(&labels);
    bool ok = (!batch.morphologies.values || number_morphologies(block, &morphologies, numbers)) &&
              (!batch.labels.values || number_labels(block, &labels, numbers + count));
    batch.morphology_names = names_of(morphologies.texts);
    batch.labelsets = text_numbers_labelsets(&labels);
    ok = ok && ASK(plan->scope, (plan->in_place ? bsb_placement_update : bsb_placement_append),
                   block->cells.type, &batch, plan->import->options.flags | BSB_FILL_IN);
    text_numbers_clear(&morphologies);
    text_numbers_clear(&labels);
    return ok;
}

static bool store_group(const struct cells_plan *plan, const struct group *group)
{
    struct import *import = plan->import;
    size_t width = sheet_width(import->sheet);
    g_autofree double *values = allocate(group->count, width * sizeof *values);
    g_autofree uint64_t *filled = g_new0(uint64_t, width);
    g_autofree bool *wanted = g_new0(bool, width);
    struct block block = {plan, group, group_cells(plan, group), values, filled, wanted};
    if (!values || !load(&block))
        return false;
    for (uint64_t i = 0; i < group->count; i++) {
        const double *row = group_row(plan, group, i);
        if (row && !take_row(&block, i, row))
            return false;
        if (row && group->spool_rows[i] == import->spool.rows)
            import->last_row = (struct receipt){{group->chunk},
                                                {{.cell = (int64_t)(group->old_count + i) }},
                                                { row[CELL_X],
                                                  row[CELL_X + 1],
                                                  row[CELL_X + 2] }};
    }
    return (plan->in_place || !filled[CELL_X] || filled[CELL_X] == group->count ||
            fail(EINVAL, "chunk %" PRIu64 " would have cells both with and without a position",
                 group->chunk)) &&
           write_block(&block);
}

/* ---- Columns that go ---- */

static bool is_blank(struct import *import, size_t column)
{
    for (uint64_t i = 0; cells_gives(import, column) && i < import->spool.rows; i++)
        if (!isnan(spool_row(&import->spool, i)[column]))
            return false;
    return true;
}

static bool remove_column(const struct cells_plan *plan, size_t column)
{
    bsb_cells cells = node_cells(plan->import->node);
    const char *name = sheet_column(plan->import->sheet, column)->name;
    uint64_t stored;
    if (!count_stored(plan, &cells, column, &stored))
        return false;
    if (!stored)
        return true;
    if (!cells_gives(plan->import, column))
        view_tell(plan->scope->view, "removed %s",
                  column == CELL_ROTATION ? "the rotations" : name);
    return ASK(plan->scope, bsb_placement_remove_column, cells.type, kind_of(column), name, 0);
}

/* For a table that has every cell: what an exact one lacks, and morphologies that are all empty.
 * Rotations that are all empty go too, unless morphologies need them. */
static bool remove_columns(const struct cells_plan *plan)
{
    struct import *import = plan->import;
    bool is_exact = import->options.is_exact;
    bool ok = true;
    if ((is_exact || cells_gives(import, CELL_MORPHOLOGY)) && is_blank(import, CELL_MORPHOLOGY))
        ok = remove_column(plan, CELL_MORPHOLOGY);
    for (size_t k = CELL_LABELS; ok && is_exact && k < sheet_width(import->sheet); k++)
        ok = cells_gives(import, k) || remove_column(plan, k);
    bool names_rotation = cells_gives(import, CELL_ROTATION);
    for (size_t k = CELL_ROTATION; k < CELL_MORPHOLOGY; k++)
        if (!is_blank(import, k))
            return ok;
    bsb_cells cells = node_cells(import->node);
    uint64_t shaped;
    if (!ok || !count_stored(plan, &cells, CELL_MORPHOLOGY, &shaped))
        return false;
    bool goes = names_rotation ? !shaped : is_exact;
    return !goes || remove_column(plan, CELL_ROTATION);
}

static void tell_columns(const struct import *import)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t k = CELL_X; k < sheet_width(import->sheet); k++)
        if (cells_gives(import, k))
            g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                                   sheet_column(import->sheet, k)->name);
    if (text->len)
        view_tell(import->view, "wrote %s",
                  put_count(g_string_append(text, " of "), import->spool.rows, "cell")->str);
}

bool cells_store(struct import *import, struct scope *scope)
{
    __attribute__((cleanup(cells_plan_clear))) struct cells_plan plan;
    if (!cells_plan_make(&plan, import, scope))
        return false;
    if (plan.in_place)
        tell_columns(import);
    else if (import->options.mode == IMPORT_REPLACE && plan.old_count)
        view_tell(import->view, "all are new");
    bool ok = !plan.in_place || import->spool.rows < plan.old_count || remove_columns(&plan);
    for (unsigned i = 0; ok && i < plan.groups->len; i++) {
        const struct group *group = plan.groups->pdata[i];
        ok = !group->rows || store_group(&plan, group);
    }
    bool moves = import->options.mode == IMPORT_UPDATE && import->options.renumbers;
    return ok && (!moves || cells_move(&plan));
}
