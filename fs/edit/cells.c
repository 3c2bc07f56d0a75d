/* cells.csv: what is checked of each row as it arrives. cells_store.c does the rest. */
#include "edit/importer.h"
#include "format/json.h"

#include <math.h>

/* What BSB takes when the configuration says nothing. */
#define DEFAULT_CHUNK_SIZE 100.0

static bool find_chunk_size(struct import *import, struct visit *visit)
{
    AUTO_RESULT bsb_network_info *info = NULL;
    g_autoptr(cJSON) config = NULL;
    if (!ASK(visit, bsb_network_describe, &info))
        return false;
    if (!isnan(info->chunk_size[0])) {
        memcpy(import->chunk_size, info->chunk_size, sizeof import->chunk_size);
        return true;
    }
    if (!config_peek(visit, &config))
        return false;
    const cJSON *size = cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(config, "network"), "chunk_size");
    for (int k = 0; config && k < 3; k++) {
        const cJSON *side = cJSON_IsArray(size) ? cJSON_GetArrayItem(size, k) : size;
        import->chunk_size[k] = size ? cJSON_GetNumberValue(side) : DEFAULT_CHUNK_SIZE;
        if (!(import->chunk_size[k] > 0))
            return fail(EINVAL, "network.chunk_size in the configuration is not a size");
    }
    return true;
}

static bool start(struct import *import, struct visit *visit)
{
    bsb_cells cells = node_cells(import->node);
    AUTO_RESULT bsb_names *keys = NULL;
    if (!ASK(visit, bsb_placement_keys, cells.type, &keys))
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(visit, bsb_placement_describe, &cells, BSB_ADDITIONAL, keys->names[i], &info))
            return false;
        if (info->shape.rank == 0)
            g_ptr_array_add(import->keys, g_strdup(keys->names[i]));
    }
    return find_chunk_size(import, visit);
}

static int count_values(const double *xyz)
{
    return !isnan(xyz[0]) + !isnan(xyz[1]) + !isnan(xyz[2]);
}

static bool find_chunk(const struct import *import, double *row)
{
    bsb_chunk chunk;
    if (!isnan(row[CELL_CHUNK]))
        return (row[CELL_CHUNK] >= 0 && row[CELL_CHUNK] < 0x1p48) ||
               fail(EINVAL, "%.0f is not a chunk's id", row[CELL_CHUNK]);
    if (!count_values(row + CELL_X))
        return fail(EINVAL, "a cell needs x, y and z, or a chunk if it has no position");
    if (import->chunk_size[0] == 0)
        return fail(EINVAL, "the chunk size is not known; write config.json first, or create the "
                            "network with --chunk-size");
    if (!engine_ok(bsb_chunk_from_position(row + CELL_X, import->chunk_size, &chunk)))
        return false;
    row[CELL_CHUNK] = (double)chunk;
    return true;
}

static bool check_morphology(struct import *import)
{
    const GPtrArray *names = sheet_column(import->sheet, CELL_MORPHOLOGY)->texts;
    if (import->morphologies_checked == names->len)
        return true;
    const char *name = names->pdata[import->morphologies_checked++];
    bool has;
    VISIT(visit);
    return visit_begin(&visit, import->view) && ASK(&visit, bsb_morphology_has, name, &has) &&
           (has || fail(EINVAL, "there is no morphology '%.80s'", name));
}

static bool check_row(struct import *import, double *row)
{
    if (count_values(row + CELL_X) % 3)
        return fail(EINVAL, "a position needs all of x, y and z");
    if (count_values(row + CELL_ROTATION) % 3)
        return fail(EINVAL, "a rotation needs all of rot_x, rot_y and rot_z");
    return find_chunk(import, row) && check_morphology(import);
}

const struct importer cells_importer = {&cell_columns, start, check_row, .store = cells_store};
