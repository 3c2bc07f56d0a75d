/* Stores the rows of a cells.csv, a chunk at a time. */
#include "edit/cells_plan.h"
#include "format/csv.h"

#include <inttypes.h>
#include <math.h>

/* What is worth a warning. */
struct tally {
    uint64_t written, with_morphology;
    uint64_t strays, first_stray; /* cells that were moved out of their chunk */
};

/* One chunk's cells, a column after the other, each as the engine takes it. */
struct block {
    const struct cells_plan *plan;
    const struct group *group;
    bsb_cells cells;
    double *values;
    uint64_t *filled; /* how many cells have each column */
    bool *wanted;
    struct tally *tally;
};

static const struct column *heading(const struct block *block, size_t column)
{
    return sheet_column(block->plan->import->sheet, column);
}

static double *column_of(const struct block *block, size_t column)
{
    return block->values + column * block->group->count;
}

static bool count_stored(const struct cells_plan *plan, const bsb_cells *cells, size_t column,
                         uint64_t *rows)
{
    bsb_column kind = column >= CELL_KEYS         ? BSB_ADDITIONAL
                      : column == CELL_LABELS     ? BSB_LABELS
                      : column == CELL_MORPHOLOGY ? BSB_MORPHOLOGY
                      : column >= CELL_ROTATION   ? BSB_ROTATION
                                                  : BSB_POSITION;
    const char *key = sheet_column(plan->import->sheet, column)->name;
    AUTO_RESULT bsb_column_info *info = NULL;
    bool ok = ASK(plan->scope, bsb_placement_describe, cells, kind, key, &info);
    *rows = ok ? info->stored_rows : 0;
    return ok || (kind == BSB_ADDITIONAL && failed_with(ENOENT));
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
        if (heading(block, k)->given && !count_stored(plan, &block->cells, k, &stored))
            return false;
        block->wanted[k] = stored;
        if (stored && k >= CELL_KEYS && block->group->rows < count &&
            !ASK(plan->scope, bsb_placement_read_additional, &block->cells, heading(block, k)->name,
                 0, count, column_of(block, k)))
            return false;
    }
    return !plan->in_place || (ASK(plan->scope, bsb_placement_read_positions, &block->cells, 0,
                                   count, column_of(block, CELL_X)) &&
                               ASK(plan->scope, bsb_placement_read_rotations, &block->cells, 0,
                                   count, column_of(block, CELL_ROTATION)));
}

static bool lies_in_chunk(const struct block *block, const double xyz[3])
{
    bsb_chunk chunk;
    return !isnan(xyz[0]) &&
           bsb_chunk_from_position(xyz, block->plan->import->chunk_size, &chunk) == BSB_OK &&
           chunk == block->group->chunk;
}

static bool take_row(struct block *block, uint64_t cell, const double *row)
{
    double *xyz = column_of(block, CELL_X) + 3 * cell;
    double *rotation = column_of(block, CELL_ROTATION) + 3 * cell;
    bool was_inside = lies_in_chunk(block, xyz);
    /* BSB can have stored NaN for one of the three, and such a cell may stay as it is. */
    bool had_gap = !cell_check_triples(xyz, rotation);
    for (size_t k = CELL_X; k < block->plan->import->spool.width - 1; k++) {
        if (!heading(block, k)->given)
            continue;
        *(k < CELL_ROTATION     ? xyz + (k - CELL_X)
          : k < CELL_MORPHOLOGY ? rotation + (k - CELL_ROTATION)
                                : column_of(block, k) + cell) = row[k];
        block->filled[k] += isnan(row[k]) ? 0 : 1;
    }
    if (was_inside && !lies_in_chunk(block, xyz) && block->tally->strays++ == 0)
        block->tally->first_stray = block->group->first_id + cell;
    if (!had_gap && !cell_check_triples(xyz, rotation))
        return fail_at_line(spool_line(&block->plan->import->spool, row));
    /* BSB needs a rotation wherever there is a morphology. */
    bool copies_nan =
        block->plan->import->options.flags & BSB_AS_STORED && block->wanted[CELL_ROTATION];
    if (!isnan(row[CELL_MORPHOLOGY]) && isnan(rotation[0]) && !had_gap && !copies_nan) {
        rotation[0] = rotation[1] = rotation[2] = 0;
        block->filled[CELL_ROTATION]++;
    }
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
        block->tally->with_morphology += name != NULL;
    }
    block->tally->written += group->count;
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
                   block->cells.type, &batch, plan->import->options.flags);
    text_numbers_clear(&morphologies);
    text_numbers_clear(&labels);
    return ok;
}

static bool store_group(const struct cells_plan *plan, const struct group *group,
                        struct tally *tally)
{
    struct import *import = plan->import;
    size_t width = sheet_width(import->sheet);
    g_autofree double *values = allocate(group->count, width * sizeof *values);
    g_autofree uint64_t *filled = g_new0(uint64_t, width);
    g_autofree bool *wanted = g_new0(bool, width);
    struct block block = {plan, group, group_cells(plan, group), values, filled, wanted, tally};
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

static void warn_of_gap(const struct cells_plan *plan, size_t column, uint64_t some, uint64_t all)
{
    if (some && some < all)
        view_log(plan->scope->view, plan->import->node->path,
                 "warning: only some cells have '%s', and BSB gives the values of such a column to "
                 "the wrong cells",
                 sheet_column(plan->import->sheet, column)->name);
}

/* Adds the first of these chunks that has cells. */
static bool add_filled(const struct cells_plan *plan, bsb_chunks these, GArray *chunks, bool *found)
{
    for (size_t i = 0; !*found && i < these.count; i++) {
        bsb_cells cells = {plan->import->node->object, .chunks = {1, &these.ids[i]}};
        uint64_t count;
        if (!ASK(plan->scope, bsb_placement_count, &cells, &count))
            return false;
        if ((*found = count > 0))
            g_array_append_val(chunks, these.ids[i]);
    }
    return true;
}

/* The chunks in which to look for gaps. An append can make one only between its own rows and the
 * cells that were there, for which any chunk that has some can stand. */
static bool choose_chunks(const struct cells_plan *plan, GArray *chunks)
{
    bool found = plan->layout || !plan->groups->len;
    for (unsigned i = 0; i < plan->groups->len; i++) {
        const struct group *group = plan->groups->pdata[i];
        g_array_append_val(chunks, group->chunk);
        found |= group->old_count > 0;
    }
    /* A new chunk mostly lies beside an old one, which spares a list of them all. */
    for (int side = 0; !found && side < 6; side++) {
        int16_t xyz[3];
        bsb_chunk beside;
        bsb_chunk_coordinates(g_array_index(chunks, bsb_chunk, 0), xyz);
        int64_t moved[] = {xyz[0], xyz[1], xyz[2]};
        moved[side / 2] += side % 2 ? 1 : -1;
        if (bsb_chunk_from_coordinates(moved[0], moved[1], moved[2], &beside) == BSB_OK &&
            !add_filled(plan, (bsb_chunks){1, &beside}, chunks, &found))
            return false;
    }
    AUTO_RESULT bsb_chunks *all = NULL;
    return found || (ASK(plan->scope, bsb_placement_chunks, plan->import->node->object, &all) &&
                     add_filled(plan, *all, chunks, &found));
}

/* For each column that BSB would misread with a gap, how many of the cells have a row of it. */
static bool count_columns(const struct cells_plan *plan, const bsb_cells *cells, uint64_t *stored)
{
    bool ok = count_stored(plan, cells, CELL_MORPHOLOGY, &stored[CELL_MORPHOLOGY]);
    for (size_t k = CELL_ROTATION; ok && k < sheet_width(plan->import->sheet);
         k = MAX(k + 1, CELL_KEYS))
        ok = count_stored(plan, cells, k, &stored[k]);
    return ok;
}

/* `had` is what count_columns gave before. */
static bool warn(const struct cells_plan *plan, const bsb_cells *cells, const struct tally *tally,
                 const uint64_t *had)
{
    const struct import *import = plan->import;
    bool appends = import->options.mode == IMPORT_APPEND;
    uint64_t count;
    g_autofree uint64_t *stored = g_new0(uint64_t, sheet_width(import->sheet));
    if (!ASK(plan->scope, bsb_placement_count, cells, &count) ||
        !count_columns(plan, cells, stored))
        return false;
    uint64_t kept = appends ? had[CELL_MORPHOLOGY] : stored[CELL_MORPHOLOGY] - tally->written;
    warn_of_gap(plan, CELL_MORPHOLOGY, tally->with_morphology + kept, count);
    /* A column that an append begins is padded for the chunk's older cells. */
    uint64_t new_rows = import->spool.rows - import->stored_rows;
    for (size_t k = CELL_ROTATION; k < sheet_width(import->sheet); k = MAX(k + 1, CELL_KEYS))
        warn_of_gap(plan, k, appends && !had[k] ? MIN(stored[k], new_rows) : stored[k], count);
    if (tally->strays)
        view_log(plan->scope->view, import->node->path,
                 "warning: cell %" PRIu64 " was moved out of its chunk (%" PRIu64 " in all), and "
                 "BSB still looks for it there",
                 tally->first_stray, tally->strays);
    return true;
}

bool cells_store(struct import *import, struct scope *scope)
{
    __attribute__((cleanup(cells_plan_clear))) struct cells_plan plan;
    struct tally tally = {0};
    g_autoptr(GArray) chunks = g_array_sized_new(false, false, sizeof(bsb_chunk), 1);
    bool ok = cells_plan_make(&plan, import, scope) && choose_chunks(&plan, chunks);
    bsb_cells cells = {import->node->object, .chunks = {chunks->len, (bsb_chunk *)chunks->data}};
    g_autofree uint64_t *had = g_new0(uint64_t, sheet_width(import->sheet));
    ok = ok && count_columns(&plan, &cells, had);
    for (unsigned i = 0; ok && i < plan.groups->len; i++) {
        const struct group *group = plan.groups->pdata[i];
        ok = !group->rows || store_group(&plan, group, &tally);
    }
    return ok && warn(&plan, &cells, &tally, had);
}
