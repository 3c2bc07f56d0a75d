/* One placement set: its columns, what they refer to, and its counters. */
#include "check/checker.h"

#include "base/names.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/small_group.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/placement/column.h"

#include <math.h>

enum { STEP_ROWS = 1 << 15 };

/* The chunks with cells that have a column, by its name within a chunk. */
struct coverage {
    uint64_t chunks, cells;
    bsb_shape shape;
};

struct survey {
    struct check *check;
    struct tallies tallies;
    struct map *coverage;
    uint64_t filled_chunks, cells;
    uint64_t unshaped; /* cells whose morphology is stored as -1 */
    double chunk_size[3];
    bsb_labelsets labelsets; /* none if they are damaged */
    bsb_names keys;          /* that the set lists, sorted */
    bool keys_damaged;
    void *values;
    uint64_t outside, first_outside_row;
    bsb_chunk first_outside;

    /* The chunk at hand. */
    struct placed_chunk chunk;
    uint64_t first_row;
    size_t loader_count;
    struct bad_rows bad_rows;
};

typedef void rows_fn(struct survey *survey, uint64_t first, uint64_t count);

static void find_outside(struct survey *survey, uint64_t first, uint64_t count)
{
    const double *xyz = survey->values;
    int16_t corner[3];
    bsb_chunk_coordinates(survey->chunk.id, corner);
    for (uint64_t row = 0; row < count && !isnan(survey->chunk_size[0]); row++, xyz += 3) {
        bool inside = true;
        for (int axis = 0; axis < 3; axis++)
            inside &= xyz[axis] >= corner[axis] * survey->chunk_size[axis] &&
                      xyz[axis] <= (corner[axis] + 1) * survey->chunk_size[axis];
        if (!inside && survey->outside++ == 0) {
            survey->first_outside = survey->chunk.id;
            survey->first_outside_row = first + row;
        }
    }
}

static void find_bad_labels(struct survey *survey, uint64_t first, uint64_t count)
{
    const int64_t *keys = survey->values;
    for (uint64_t row = 0; row < count && survey->labelsets.count; row++)
        if (!bsb_labelsets_find(&survey->labelsets, keys[row]))
            bad_rows_add(&survey->bad_rows, first + row, keys[row]);
}

static void find_bad_morphologies(struct survey *survey, uint64_t first, uint64_t count)
{
    const int64_t *indices = survey->values;
    for (uint64_t row = 0; row < count; row++)
        if (indices[row] == -1)
            survey->unshaped++;
        else if ((uint64_t)indices[row] >= survey->loader_count)
            bad_rows_add(&survey->bad_rows, first + row, indices[row]);
}

/* Reads every row, so that one which cannot be decoded shows too. */
static bool scan(struct survey *survey, const char *path, const struct column *column,
                 uint64_t first_row, uint64_t rows, rows_fn *check_rows)
{
    struct check *check = survey->check;
    uint64_t width = max_u64(shape_width(&column->shape), 1);
    uint64_t step = divide_up(STEP_ROWS, width);
    if (!pool_reserve(check->pool, &survey->values, step * width, NUMBER_BYTES))
        return false;
    for (uint64_t first = first_row; first < rows; first += step) {
        uint64_t count = min_u64(step, rows - first);
        struct table *table = table_open(check->call.h5, path);
        if (!table || !table_expect(table, column->number, &column->shape) ||
            !table_read(check->call.h5, table, column->number, first, count, survey->values))
            return false;
        if (check_rows)
            check_rows(survey, first, count);
        if (!check_tick(check, 0))
            return false;
    }
    return true;
}

static bool check_length(struct survey *survey, const char *path, uint64_t rows, bool may_be_short)
{
    uint64_t cells = survey->chunk.cells;
    return rows == cells ||
           check_find(survey->check, rows < cells && may_be_short ? BSB_NOTE : BSB_FAULT, "column",
                      path, say(survey->check, "%" PRIu64 " rows, one for each cell", cells),
                      say(survey->check, "%" PRIu64, rows));
}

/* Additional data takes its shape from the first chunk that has any. */
static bool check_column(struct survey *survey, bsb_column kind, const char *name,
                         rows_fn *check_rows)
{
    struct check *check = survey->check;
    struct column column = columns[kind];
    POOL_AUTO char *path = name ? pool_format(NULL, "%s/%s", survey->chunk.path, name) : NULL;
    const struct table *table = path ? table_open(check->call.h5, path) : NULL;
    survey->bad_rows.count = 0;
    if (!table)
        return path && check_blame(check, "damaged", path, "a table of numbers");
    if (kind == BSB_POSITION && !table->exists)
        return check_fault(check, "missing", path, "a dataset", "none");
    if (!table->rows)
        return true;
    struct coverage *coverage = map_require_text(survey->coverage, name);
    if (!coverage)
        return false;
    if (coverage->chunks++ == 0)
        coverage->shape = table->shape;
    coverage->cells += survey->chunk.cells;
    if (kind == BSB_ADDITIONAL)
        column.shape = coverage->shape;
    uint64_t rows = table->rows;
    /* BSB pads labels when it loads them, and leaves them short when it adds cells. */
    if (!check_length(survey, path, rows, kind == BSB_LABELS))
        return false;
    /* The first morphology in a chunk pads the rows before it. */
    if (!scan(survey, path, &column, kind == BSB_MORPHOLOGY ? 0 : survey->first_row, rows,
              check_rows))
        return check_blame(check, "damaged", path, "rows of the column's type and shape");
    if (!survey->bad_rows.count)
        return true;
    const char *found = bad_rows_text(check, &survey->bad_rows);
    return kind == BSB_LABELS
               ? check_fault(check, "label", path, "keys of the set's labelsets", found)
               : check_fault(
                     check, "morphology", path,
                     say(check, "indices into %zu morphology_loaders", survey->loader_count),
                     found);
}

static bool check_loaders(struct survey *survey, struct placed_chunk *chunk)
{
    struct check *check = survey->check;
    const bsb_names *loaders = chunk_loaders(&check->call, chunk);
    const char *path = say(check, "%s@morphology_loaders", chunk->path);
    survey->loader_count = loaders ? loaders->count : SIZE_MAX;
    if (!loaders)
        return check_blame(check, "damaged", path, "a list of names");
    for (size_t i = 0; i < loaders->count; i++)
        if (!member_exists(&check->call, &morphologies, loaders->names[i]) &&
            !check_fault(check, "morphology", path, "the names of stored morphologies",
                         say(check, "'%s'", loaders->names[i])))
            return false;
    return true;
}

static bool check_additional(struct survey *survey, void *pool)
{
    const char *folder = columns[BSB_ADDITIONAL].name;
    const char *path = pool_format(pool, "%s/%s", survey->chunk.path, folder);
    struct h5 *h5 = survey->check->call.h5;
    bsb_names keys = {0};
    if (!path)
        return false;
    /* A key with a slash has become nested groups, as in a collection. */
    if (!small_group_list(pool, h5, path, &keys))
        return check_blame(survey->check, "damaged", path, "a group");
    for (size_t i = 0; i < survey->keys.count; i++)
        if (!names_add(pool, &keys, survey->keys.names[i]))
            return false;
    names_sort(&keys);
    for (size_t i = 0; i < keys.count; i++)
        if (!check_column(survey, BSB_ADDITIONAL, pool_format(pool, "%s/%s", folder, keys.names[i]),
                          NULL))
            return false;
    return true;
}

static bool check_chunk(struct survey *survey, bsb_chunk id, uint64_t first_row)
{
    static rows_fn *const checks[] = {[BSB_POSITION] = find_outside,
                                      [BSB_MORPHOLOGY] = find_bad_morphologies,
                                      [BSB_LABELS] = find_bad_labels};
    struct check *check = survey->check;
    POOL_AUTO char *path = pool_format(NULL, "%s/" CHUNK_FORMAT, check->path, id);
    struct placement *set = path ? placement_get(&check->call, check->name) : NULL;
    struct placed_chunk *chunk;
    if (!set || !placement_chunk(&check->call, set, id, &chunk)) {
        survey->tallies.known[COUNT_CELLS] = false;
        return check_blame(check, "damaged", path, "a chunk whose cells can be counted");
    }
    if (!chunk)
        return true;
    survey->chunk = (struct placed_chunk){.id = id, .path = path, .cells = chunk->cells};
    survey->first_row = first_row;
    survey->filled_chunks += chunk->cells > 0;
    survey->cells += chunk->cells;
    bool ok = tallies_add(&survey->tallies, id, COUNT_CELLS, chunk->cells) &&
              check_loaders(survey, chunk);
    for (bsb_column kind = BSB_POSITION; ok && kind < BSB_ADDITIONAL; kind++)
        ok = check_column(survey, kind, columns[kind].name, checks[kind]);
    return ok && check_additional(survey, path);
}

static bool check_keys(struct survey *survey)
{
    struct check *check = survey->check;
    bsb_names all;
    bool repairs = false;
    if (!names_copy(check->pool, &survey->keys, &all))
        return false;
    map_each (const struct coverage, coverage, survey->coverage) {
        const char *key = strchr(map_key(survey->coverage, coverage), '/');
        if (key && !survey->keys_damaged && !names_contain(&survey->keys, key + 1) &&
            !(check_find(check, check_repair(check, true, &repairs), "column",
                         say(check, "%s@additional_keys", check->path),
                         say(check, "'%s', which has data", key + 1), "no such key") &&
              names_add(check->pool, &all, key + 1)))
            return false;
    }
    HID_AUTO hid_t group = repairs ? group_open(h5_file(check->call.h5), check->path) : 0;
    return !repairs ||
           (check_change_set(check, group) && attribute_set_names(group, "additional_keys", &all));
}

static bool note_gap(struct survey *survey, const char *name, const struct coverage *coverage)
{
    struct check *check = survey->check;
    if (coverage->chunks >= survey->filled_chunks || strcmp(name, columns[BSB_LABELS].name) == 0)
        return true;
    /* A cell that lacks a morphology does so in either way. */
    bool of_shapes = strcmp(name, columns[BSB_MORPHOLOGY].name) == 0;
    return check_flaws(
        check, of_shapes ? "unshaped" : name, survey->cells - coverage->cells,
        (bsb_finding){
            BSB_NOTE, "column", check->path,
            say(check, "%s in all %" PRIu64 " chunks or in none", name, survey->filled_chunks),
            say(check, "it in %" PRIu64 ", and BSB closes the gaps when it loads them",
                coverage->chunks)});
}

static bool write_notes(struct survey *survey)
{
    struct check *check = survey->check;
    if (survey->unshaped &&
        !check_flaws(check, "unshaped", survey->unshaped,
                     (bsb_finding){BSB_NOTE, "morphology", check->path,
                                   "a morphology for all cells or for none",
                                   say(check, "%" PRIu64 " without, which BSB gives another cell's",
                                       survey->unshaped)}))
        return false;
    map_each (const struct coverage, coverage, survey->coverage)
        if (!note_gap(survey, map_key(survey->coverage, coverage), coverage))
            return false;
    return !survey->outside ||
           check_flaws(check, "outside", survey->outside,
                       (bsb_finding){BSB_NOTE, "outside", check->path, "cells inside their chunks",
                                     say(check,
                                         "%" PRIu64 " outside, the first in row %" PRIu64
                                         " of chunk " CHUNK_FORMAT,
                                         survey->outside, survey->first_outside_row,
                                         survey->first_outside)});
}

bool check_chunk_names(struct check *check, const char *path, bool *found)
{
    bsb_names names;
    bool ok = group_list(check->call.scratch, h5_file(check->call.h5), path, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (chunk_parse(names.names[i], strlen(names.names[i]), &(bsb_chunk){0}))
            continue;
        *found = true;
        ok = check_fault(check, "stray", say(check, "%s/%s", path, names.names[i]),
                         "the id of a chunk as its name", "another, on which BSB fails");
    }
    return ok;
}

static bool prepare(struct survey *survey, bool has_chunks)
{
    struct check *check = survey->check;
    hid_t file = h5_file(check->call.h5);
    const double *size = network_chunk_size(&check->call);
    for (int axis = 0; axis < 3; axis++)
        survey->chunk_size[axis] = size ? size[axis] : NAN;
    if (has_chunks && !attribute_exists(file, "chunk_size") &&
        !check_fault(check, "missing", "/@chunk_size",
                     say(check, "the size of the chunks of '%s'", check->name), "none"))
        return false;
    HID_AUTO hid_t group = group_open(file, check->path);
    survey->keys_damaged = !attribute_names(check->pool, group, "additional_keys", &survey->keys);
    if (survey->keys_damaged &&
        !check_blame(check, "damaged", say(check, "%s@additional_keys", check->path),
                     "a list of names"))
        return false;
    names_sort(&survey->keys);
    /* A writer stores the sets of labels at its commit, and takes no key that they lack. */
    if (check->flaws || labelsets_load(check->pool, group, "labelsets", &survey->labelsets))
        return true;
    survey->labelsets.count = 0;
    return check_blame(check, "label", say(check, "%s@labelsets", check->path),
                       "JSON that maps numbers to lists of labels");
}

static bool check_all_chunks(struct survey *survey)
{
    struct check *check = survey->check;
    bsb_chunks order;
    bool strays = false;
    if (!chunks_list(check->pool, h5_file(check->call.h5), check->path, &order))
        return check_blame(check, "damaged", check->path, "a group");
    bool ok = check_chunk_names(check, check->path, &strays) && prepare(survey, order.count);
    /* One may be a chunk that has lost its name. */
    if (strays)
        tallies_distrust(check, &survey->tallies, COUNT_CELLS);
    check->total = order.count;
    for (size_t i = 0; ok && i < order.count; i++)
        ok = check_chunk(survey, order.ids[i], 0) && check_tick(check, 1);
    return ok && check_keys(survey) && tallies_compare(check, &survey->tallies, COUNTERS_PLACEMENT);
}

static bool check_part(struct survey *survey, const struct touch *part)
{
    bool ok = prepare(survey, false);
    map_each (const struct touched_chunk, chunk, part->chunks)
        ok = ok && check_chunk(survey, chunk->id, chunk->first_row) && check_tick(survey->check, 0);
    return ok;
}

static bool check_set(struct check *check)
{
    struct survey survey = {check, .coverage = map_new(check->pool, sizeof(struct coverage))};
    if (!member_exists(&check->call, &placement_sets, check->name))
        return true;
    return survey.coverage && tallies_start(check, &survey.tallies, COUNTERS_PLACEMENT) &&
           (check->part ? check_part(&survey, check->part) : check_all_chunks(&survey)) &&
           write_notes(&survey);
}

const struct task placement_task = {check_set, .restarts = true};
