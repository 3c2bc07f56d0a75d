/* Stores the rows of a cells.csv, a chunk at a time. */
#include "edit/importer.h"

#include <inttypes.h>
#include <math.h>

/* The rows that go to one chunk. */
struct group {
    bsb_chunk chunk;
    uint64_t count, old_count;
    uint64_t first_id;      /* that its first row gets */
    uint64_t start, filled; /* in the order */
};

struct plan {
    struct import *import;
    struct visit *visit;
    GHashTable *by_chunk;
    GPtrArray *groups;
    uint64_t *order; /* rows of the spool, by group */
    uint64_t with_morphology;
    bool in_place; /* every id keeps its chunk */
};

static struct group *group_of(struct plan *plan, bsb_chunk chunk)
{
    struct group *group = g_hash_table_lookup(plan->by_chunk, &chunk);
    if (!group) {
        group = g_new0(struct group, 1);
        group->chunk = chunk;
        g_hash_table_add(plan->by_chunk, group);
        g_ptr_array_add(plan->groups, group);
    }
    return group;
}

static int compare_groups(const void *a, const void *b)
{
    bsb_chunk first = (*(struct group *const *)a)->chunk;
    bsb_chunk second = (*(struct group *const *)b)->chunk;
    return (first > second) - (first < second);
}

static bool count_groups(struct plan *plan)
{
    struct import *import = plan->import;
    bsb_cells cells = node_cells(import->node);
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    if (!ASK(plan->visit, bsb_placement_locate, &cells, &layout))
        return false;
    for (size_t i = 0; i < layout->count; i++)
        group_of(plan, layout->chunks[i].chunk)->old_count = layout->chunks[i].cells;
    for (uint64_t i = import->stored_rows; i < import->spool.rows; i++)
        group_of(plan, (bsb_chunk)spool_row(&import->spool, i)[CELL_CHUNK])->count++;
    g_ptr_array_sort(plan->groups, compare_groups);
    plan->in_place = !import->append;
    uint64_t id = 0;
    uint64_t start = 0;
    for (unsigned i = 0; i < plan->groups->len; i++) {
        struct group *group = plan->groups->pdata[i];
        group->first_id = id + (import->append ? group->old_count : 0);
        group->start = start;
        id = group->first_id + group->count;
        start += group->count;
        plan->in_place &= group->count == group->old_count;
    }
    return true;
}

static bool order_rows(struct plan *plan)
{
    struct spool *spool = &plan->import->spool;
    for (uint64_t i = plan->import->stored_rows; i < spool->rows; i++) {
        const double *row = spool_row(spool, i);
        struct group *group = group_of(plan, (bsb_chunk)row[CELL_CHUNK]);
        uint64_t id = group->first_id + group->filled;
        if (!isnan(row[CELL_ID]) && row[CELL_ID] != (double)id)
            return fail(EINVAL,
                        "line %" PRIu64 ": the id is %.0f, but this cell gets %" PRIu64
                        ", as ids follow from chunk order; leave the id out",
                        spool_line(spool, row), row[CELL_ID], id);
        plan->order[group->start + group->filled++] = i;
    }
    return true;
}

static bool clear_set(struct plan *plan)
{
    bsb_cells cells = node_cells(plan->import->node);
    AUTO_RESULT bsb_names *keys = NULL;
    if (plan->import->progress == TEXT_GOES_ON)
        return answer(EINPROGRESS);
    if (!ASK(plan->visit, bsb_placement_keys, cells.type, &keys))
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(plan->visit, bsb_placement_describe, &cells, BSB_ADDITIONAL, keys->names[i],
                 &info))
            return false;
        if (info->shape.rank && info->stored_rows)
            return fail(EBUSY,
                        "ids would change chunks, and the additional data '%s', which the CSV does "
                        "not show, would be lost",
                        keys->names[i]);
    }
    return ASK(plan->visit, bsb_placement_clear, cells.type, (bsb_chunks){0}, 0) ||
           fail(failure_current()->code, "ids would change chunks: %s", failure_current()->message);
}

/* One chunk's rows, a column after the other, each as the engine takes it. */
struct block {
    const struct plan *plan;
    const struct group *group;
    double *values;
    uint64_t *filled; /* how many rows have each column */
};

static double *column_of(const struct block *block, size_t column)
{
    return block->values + column * block->group->count;
}

static bool has_old_values(const struct block *block, size_t column, bsb_column kind)
{
    const struct plan *plan = block->plan;
    const char *key =
        kind == BSB_ADDITIONAL ? sheet_column(plan->import->sheet, column)->name : NULL;
    bsb_cells cells = {plan->import->node->object, .chunks = {1, &block->group->chunk}};
    AUTO_RESULT bsb_column_info *info = NULL;
    return plan->in_place && ASK(plan->visit, bsb_placement_describe, &cells, kind, key, &info) &&
           info->stored_rows;
}

/* BSB needs a rotation wherever there is a morphology. */
static void gather(struct block *block)
{
    bool keeps_rotations = !sheet_column(block->plan->import->sheet, CELL_ROTATION)->given &&
                           has_old_values(block, CELL_ROTATION, BSB_ROTATION);
    struct spool *spool = &block->plan->import->spool;
    for (uint64_t i = 0; i < block->group->count; i++) {
        const double *row = spool_row(spool, block->plan->order[block->group->start + i]);
        bool unturned =
            !keeps_rotations && !isnan(row[CELL_MORPHOLOGY]) && isnan(row[CELL_ROTATION]);
        for (size_t k = 0; k < 3; k++) {
            column_of(block, CELL_X)[3 * i + k] = row[CELL_X + k];
            column_of(block, CELL_ROTATION)[3 * i + k] = unturned ? 0 : row[CELL_ROTATION + k];
        }
        block->filled[CELL_ROTATION] += unturned;
        for (size_t k = CELL_X; k < spool->width - 1; k++) {
            block->filled[k] += isnan(row[k]) ? 0 : 1;
            if (k >= CELL_MORPHOLOGY)
                column_of(block, k)[i] = row[k];
        }
    }
}

/* A column without values is left out, unless it is there to blank the old ones. */
static bool is_wanted(const struct block *block, size_t column, bsb_column kind)
{
    return block->filled[column] || (sheet_column(block->plan->import->sheet, column)->given &&
                                     has_old_values(block, column, kind));
}

static bsb_floats floats_of(const struct block *block, size_t column, bsb_column kind)
{
    return is_wanted(block, column, kind)
               ? (bsb_floats){block->group->count, column_of(block, column)}
               : (bsb_floats){0};
}

static bsb_integers numbers_of(const struct block *block, size_t column, struct text_numbers *texts,
                               int64_t *numbers)
{
    bool labels = column == CELL_LABELS;
    text_numbers_init(texts, sheet_column(block->plan->import->sheet, column));
    if (!is_wanted(block, column, labels ? BSB_LABELS : BSB_MORPHOLOGY))
        return (bsb_integers){0};
    for (uint64_t i = 0; i < block->group->count; i++)
        numbers[i] = text_number(texts, column_of(block, column)[i]) - !labels;
    return (bsb_integers){block->group->count, numbers};
}

static bool store_group(struct plan *plan, const struct group *group)
{
    struct import *import = plan->import;
    size_t width = sheet_width(import->sheet);
    g_autofree double *values = allocate(group->count, width * sizeof *values);
    g_autofree int64_t *numbers = allocate(group->count, 2 * sizeof *numbers);
    g_autofree uint64_t *filled = g_new0(uint64_t, width);
    g_autofree bsb_additional *additional = g_new0(bsb_additional, width);
    if (!values || !numbers)
        return false;
    struct block block = {plan, group, values, filled};
    gather(&block);
    if (!plan->in_place && filled[CELL_X] % group->count)
        return fail(EINVAL, "chunk %" PRIu64 " would have cells both with and without a position",
                    group->chunk);
    plan->with_morphology += filled[CELL_MORPHOLOGY];
    struct text_numbers morphologies;
    struct text_numbers labels;
    bsb_batch batch = {
        .chunk = group->chunk,
        .entities = filled[CELL_X] || plan->in_place ? 0 : group->count,
        .positions = floats_of(&block, CELL_X, BSB_POSITION),
        .rotations = floats_of(&block, CELL_ROTATION, BSB_ROTATION),
        .morphologies = numbers_of(&block, CELL_MORPHOLOGY, &morphologies, numbers),
        .labels = numbers_of(&block, CELL_LABELS, &labels, numbers + group->count),
        .additional = additional,
    };
    memcpy(batch.chunk_size, import->chunk_size, sizeof batch.chunk_size);
    batch.morphology_names = names_of(morphologies.texts);
    batch.labelsets = text_numbers_labelsets(&labels);
    for (size_t k = CELL_KEYS; k < width; k++) {
        additional[batch.additional_count] = (bsb_additional){
            sheet_column(import->sheet, k)->name, .data = floats_of(&block, k, BSB_ADDITIONAL)};
        batch.additional_count += additional[batch.additional_count].data.values != NULL;
    }
    bool ok = ASK(plan->visit, (plan->in_place ? bsb_placement_update : bsb_placement_append),
                  import->node->object, &batch, 0);
    text_numbers_clear(&morphologies);
    text_numbers_clear(&labels);
    return ok;
}

static uint64_t rows_with(struct plan *plan, bsb_column kind, const char *key)
{
    bsb_cells cells = node_cells(plan->import->node);
    AUTO_RESULT bsb_column_info *info = NULL;
    return ASK(plan->visit, bsb_placement_describe, &cells, kind, key, &info) ? info->stored_rows
                                                                              : 0;
}

static void warn_of_gap(struct plan *plan, const char *column)
{
    g_autofree char *warning = g_strdup_printf("warning: only some cells have '%s', and BSB gives "
                                               "the values of such a column to the wrong cells",
                                               column);
    view_log(plan->visit->view, plan->import->node->path, warning);
}

/* `had` of the `old_count` cells had a row of morphologies before. */
static void warn_of_gaps(struct plan *plan, uint64_t old_count, uint64_t had)
{
    struct import *import = plan->import;
    uint64_t rows = import->spool.rows - import->stored_rows;
    uint64_t count = rows + (import->append ? old_count : 0);
    uint64_t shaped = plan->with_morphology + (import->append ? had : 0);
    if (shaped && shaped < count)
        warn_of_gap(plan, "morphology");
    for (size_t k = CELL_ROTATION; k < sheet_width(import->sheet); k = MAX(k + 1, CELL_KEYS)) {
        const char *name = sheet_column(import->sheet, k)->name;
        uint64_t stored = k < CELL_KEYS ? rows_with(plan, BSB_ROTATION, NULL)
                                        : rows_with(plan, BSB_ADDITIONAL, name);
        if (stored && stored < count)
            warn_of_gap(plan, name);
    }
}

bool cells_store(struct import *import, struct visit *visit)
{
    g_autoptr(GHashTable) by_chunk = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    g_autofree uint64_t *order = allocate(import->spool.rows - import->stored_rows, sizeof *order);
    struct plan plan = {import, visit, by_chunk, groups, .order = order};
    uint64_t old_count = 0;
    uint64_t had = rows_with(&plan, BSB_MORPHOLOGY, NULL);
    bool ok = order && count_groups(&plan) &&
              (import->append || plan.in_place || clear_set(&plan)) && order_rows(&plan);
    for (unsigned i = 0; ok && i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        old_count += group->old_count;
        ok = !group->count || store_group(&plan, group);
    }
    if (ok)
        warn_of_gaps(&plan, old_count, had);
    return ok;
}
