/* cells.csv: what is checked of each row as it arrives. cells_plan.c and cells_store.c do the rest.
 */
#include "edit/cells_plan.h"
#include "edit/config.h"
#include "format/json_value.h"

#include <math.h>

/* What BSB takes when the configuration says nothing. */
#define DEFAULT_CHUNK_SIZE 100.0

static bool find_chunk_size(struct import *import, struct scope *scope)
{
    AUTO_RESULT bsb_network_info *info = NULL;
    g_autoptr(cJSON) config = NULL;
    if (!ASK(scope, bsb_network_describe, &info))
        return false;
    if (!isnan(info->chunk_size[0])) {
        memcpy(import->chunk_size, info->chunk_size, sizeof import->chunk_size);
        return true;
    }
    if (!config_peek(scope, &config))
        return false;
    const cJSON *size = cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(config, "network"), "chunk_size");
    for (int k = 0; config && k < 3; k++) {
        const cJSON *side = cJSON_IsArray(size) ? cJSON_GetArrayItem(size, k) : size;
        import->chunk_size[k] = size ? json_number(side) : DEFAULT_CHUNK_SIZE;
        if (!(import->chunk_size[k] > 0))
            return fail(EINVAL, "network.chunk_size in the configuration is not a size");
    }
    return true;
}

static bool start(struct import *import, struct scope *scope)
{
    /* A key has one shape in the whole set, so no chunk needs to be looked at. */
    bsb_cells cells = {import->node->object, .chunks = {0, &(bsb_chunk){0}}};
    AUTO_RESULT bsb_names *keys = NULL;
    if (!ASK(scope, bsb_placement_keys, cells.type, &keys))
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(scope, bsb_placement_describe, &cells, BSB_ADDITIONAL, keys->names[i], &info))
            return false;
        if (info->shape.rank == 0)
            g_ptr_array_add(import->keys, g_strdup(keys->names[i]));
    }
    if (import->options.renumbers && import->options.mode != IMPORT_UPDATE) {
        unsigned index = 0;
        while (index < import->keys->len && !same(import->keys->pdata[index], SOURCE_ID))
            index++;
        if (index == import->keys->len)
            g_ptr_array_add(import->keys, g_strdup(SOURCE_ID));
        import->source_column = CELL_KEYS + index;
    }
    return find_chunk_size(import, scope);
}

static int count_values(const double *xyz)
{
    return !isnan(xyz[0]) + !isnan(xyz[1]) + !isnan(xyz[2]);
}

bool cell_check_triples(const double xyz[3], const double rotation[3])
{
    return (count_values(xyz) % 3 == 0 || fail(EINVAL, "a position needs all of x, y and z")) &&
           (count_values(rotation) % 3 == 0 ||
            fail(EINVAL, "a rotation needs all of rot_x, rot_y and rot_z"));
}

bool cell_find_chunk(const struct import *import, const double *row, bsb_chunk *chunk)
{
    if (!isnan(row[CELL_CHUNK])) {
        if (row[CELL_CHUNK] < 0 || row[CELL_CHUNK] >= 0x1p48)
            return fail(EINVAL, "%.0f is not a chunk's id", row[CELL_CHUNK]);
        *chunk = (bsb_chunk)row[CELL_CHUNK];
        return true;
    }
    if (count_values(row + CELL_X) < 3)
        return fail(EINVAL, "a cell needs x, y and z, or a chunk if it has no position%s",
                    isnan(row[CELL_ID]) ? "" : "; bsbfs put --update changes some of the cells");
    if (import->chunk_size[0] == 0)
        return fail(EINVAL, "the chunk size is not known; write config.json first, or create the "
                            "network with --chunk-size");
    return engine_ok(bsb_chunk_from_position(row + CELL_X, import->chunk_size, chunk));
}

static bool check_morphology(struct import *import)
{
    const GPtrArray *names = sheet_column(import->sheet, CELL_MORPHOLOGY)->texts;
    if (import->morphologies_checked == names->len)
        return true;
    const char *name = names->pdata[import->morphologies_checked++];
    bool has;
    SCOPE(scope);
    return scope_read(&scope, import->view) && ASK(&scope, bsb_morphology_has, name, &has) &&
           (has || fail(EINVAL, "there is no morphology '%.80s'", name));
}

bool cells_gives(const struct import *import, size_t column)
{
    return sheet_column(import->sheet, column)->given ||
           (column == import->source_column && sheet_column(import->sheet, CELL_ID)->given);
}

/* The row's id and chunk are those of another place. */
static bool renumber(const struct import *import, double *row)
{
    if (!isnan(row[CELL_X]))
        row[CELL_CHUNK] = NAN;
    if (!sheet_column(import->sheet, CELL_ID)->given)
        return true;
    if (sheet_column(import->sheet, import->source_column)->given)
        return fail(EINVAL, "both id and " SOURCE_ID " could become the " SOURCE_ID
                            "; leave one out with --skip");
    row[import->source_column] = row[CELL_ID];
    row[CELL_ID] = NAN;
    return true;
}

/* A row that may name a stored cell can leave out what that has, so it is judged at the commit. */
static bool check_row(struct import *import, double *row)
{
    if (import->source_column && !renumber(import, row))
        return false;
    enum import_mode mode = import->options.mode;
    bool may_name_cell = mode == IMPORT_UPDATE || (mode == IMPORT_REPLACE && !isnan(row[CELL_ID]));
    return (may_name_cell || (cell_check_triples(row + CELL_X, row + CELL_ROTATION) &&
                              cell_find_chunk(import, row, &(bsb_chunk){0}))) &&
           check_morphology(import);
}

/* Rows that are alike in these ways fare alike, so the first of each is tried. */
enum { SHAPED = 1, UNSHAPED = 2, NUMBERED = 4, ASTRAY = 8, UNPLACED = 16 };

static unsigned sort_of(const struct import *import, const double *row)
{
    bsb_chunk own;
    bool is_astray = !isnan(row[CELL_CHUNK]) && !isnan(row[CELL_X]) &&
                     (bsb_chunk_from_position(row + CELL_X, import->chunk_size, &own) != BSB_OK ||
                      (double)own != row[CELL_CHUNK]);
    return (isnan(row[CELL_MORPHOLOGY]) ? UNSHAPED : SHAPED) |
           (isnan(row[CELL_ID]) ? 0 : NUMBERED) | (is_astray ? ASTRAY : 0) |
           (isnan(row[CELL_X]) ? UNPLACED : 0);
}

/* Of a table that replaces another, only the whole can be judged. */
static bool find_suspect(struct import *import, uint64_t first, struct suspect *suspect)
{
    if (import->options.mode != IMPORT_APPEND && !import->options.may_lack_header)
        return true;
    for (uint64_t i = first; i < import->spool.rows; i++) {
        unsigned sort = sort_of(import, spool_row(&import->spool, i));
        if (sort & ~(suspect->sort | import->tried))
            *suspect = (struct suspect){suspect->sort | sort, i};
    }
    return true;
}

static bool withdraw(struct import *import, struct scope *scope)
{
    const struct receipt *row = &import->last_row;
    bsb_cells cells = {import->node->object, .chunks = {1, row->chunks}};
    uint64_t before = (uint64_t)row->ends[0].cell;
    uint64_t count;
    double xyz[3] = {0};
    if (!ASK(scope, bsb_placement_count, &cells, &count) ||
        (count == before + 1 && !ASK(scope, bsb_placement_read_positions, &cells, before, 1, xyz)))
        return false;
    bool is_ours = count == before + 1;
    for (size_t k = 0; k < 3; k++)
        is_ours &= xyz[k] == row->xyz[k] || (isnan(xyz[k]) && isnan(row->xyz[k]));
    return is_ours ? ASK(scope, bsb_placement_truncate, cells.type, row->chunks[0], before, 0)
                   : fail(ESTALE, "another program has changed its chunk");
}

const struct importer cells_importer = {
    &cell_columns,        start,          check_row, find_suspect, .store = cells_store,
    .withdraw = withdraw, .updates = true};
