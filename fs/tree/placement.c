/* placement/, except cells.csv and the plot. */
#include "format/printers/json.h"
#include "format/printers/npy.h"
#include "tree/chunk_size.h"
#include "view/generator.h"

bool list_types(struct scope *scope, const struct node *directory, const struct row *row,
                struct listing *listing)
{
    AUTO_RESULT bsb_names *types = NULL;
    return ASK(scope, bsb_placement_list, &types) && listing_add_names(listing, row, types);
}

bool list_keys(struct scope *scope, const struct node *directory, const struct row *row,
               struct listing *listing)
{
    AUTO_RESULT bsb_names *keys = NULL;
    return ASK(scope, bsb_placement_keys, directory->object, &keys) &&
           listing_add_names(listing, row, keys);
}

static void add_names(cJSON *json, const char *key, const bsb_names *names)
{
    cJSON *list = cJSON_AddArrayToObject(json, key);
    for (size_t i = 0; i < names->count; i++)
        cJSON_AddItemToArray(list, json_text(names->names[i]));
}

static void add_labels(cJSON *json, const bsb_labelsets *sets)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < sets->count; i++)
        for (size_t k = 0; k < sets->sets[i].labels.count; k++)
            g_hash_table_add(seen, (char *)sets->sets[i].labels.names[k]);
    cJSON *list = cJSON_AddArrayToObject(json, "labels");
    g_autoptr(GList) labels = g_list_sort(g_hash_table_get_keys(seen), (GCompareFunc)strcmp);
    for (const GList *label = labels; label; label = label->next)
        cJSON_AddItemToArray(list, json_text(label->data));
}

static void add_chunk(cJSON *json, const bsb_chunk_cells *chunk)
{
    int16_t xyz[3];
    bsb_chunk_coordinates(chunk->chunk, xyz);
    cJSON_AddItemToObject(json, "chunk", json_integer((int64_t)chunk->chunk));
    cJSON_AddItemToObject(json, "coordinates",
                          cJSON_CreateIntArray((int[]){xyz[0], xyz[1], xyz[2]}, 3));
    cJSON_AddItemToObject(json, "first_id", json_integer((int64_t)chunk->first_id));
}

/* Which arrays the chunk stores. Its files show NaN for the others. */
static bool add_storage(struct scope *scope, cJSON *json, const bsb_cells *cells,
                        const bsb_names *keys)
{
    cJSON *stored = cJSON_AddArrayToObject(json, "stored");
    for (size_t i = 0; i < 2 + keys->count; i++) {
        const char *key = i < 2 ? NULL : keys->names[i - 2];
        bsb_column column = key ? BSB_ADDITIONAL : i ? BSB_ROTATION : BSB_POSITION;
        g_autofree char *name = g_strconcat(key ? "additional/"
                                            : i ? "rotation"
                                                : "position",
                                            key, NULL);
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(scope, bsb_placement_describe, cells, column, key, &info) && !failed_on_damage())
            return false;
        if (info && info->stored_rows)
            cJSON_AddItemToArray(stored, json_text(name));
    }
    return true;
}

/* Cells can also have NaN for a position, which no other file tells apart. */
static bool add_entities(struct scope *scope, cJSON *json, const bsb_cells *cells, uint64_t count)
{
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_describe, cells, BSB_POSITION, NULL, &info))
        return false;
    cJSON_AddItemToObject(json, "entities", json_integer((int64_t)(count - info->stored_rows)));
    return true;
}

bool generate_placement_info(struct scope *scope, const struct node *node, struct source *source)
{
    bsb_cells cells = node_cells(node);
    uint64_t count;
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    AUTO_RESULT bsb_names *morphologies = NULL;
    AUTO_RESULT bsb_names *keys = NULL;
    AUTO_RESULT bsb_labelsets *sets = NULL;
    AUTO_RESULT bsb_network_info *network = NULL;
    if (!ASK(scope, bsb_network_describe, &network) ||
        !ASK(scope, bsb_placement_count, &cells, &count) ||
        !ASK(scope, bsb_placement_locate, &cells, &layout) ||
        !ASK(scope, bsb_placement_morphologies, &cells, &morphologies) ||
        !ASK(scope, bsb_placement_keys, node->object, &keys) ||
        !ASK(scope, bsb_placement_labelsets, node->object, &sets))
        return false;
    if (node->has_chunk && !layout->count)
        return fail(ENOENT, "the set no longer has this chunk");
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "type", json_text(node->object));
    cJSON_AddItemToObject(json, "cells", json_integer((int64_t)count));
    if (node->has_chunk) {
        add_chunk(json, layout->chunks);
    } else {
        cJSON_AddItemToObject(json, "chunks", json_integer((int64_t)layout->count));
        cJSON_AddItemToObject(json, "chunk_size", json_chunk_size(network));
        add_labels(json, sets);
        if (!add_entities(scope, json, &cells, count))
            return false;
    }
    add_names(json, "morphologies", morphologies);
    add_names(json, "additional", keys);
    if (node->has_chunk && !isnan(network->chunk_size[0]))
        cJSON_AddItemToObject(json, "size", json_chunk_size(network));
    if (node->has_chunk && !add_storage(scope, json, &cells, keys))
        return false;
    json_print(source_add_bytes(source), json);
    return true;
}

static bool load_positions(struct scope *scope, const struct node *node, const void *data,
                           uint64_t first, size_t count, void *rows)
{
    bsb_cells cells = node_cells(node);
    return ASK(scope, bsb_placement_read_positions, &cells, first, count, rows);
}

static bool load_rotations(struct scope *scope, const struct node *node, const void *data,
                           uint64_t first, size_t count, void *rows)
{
    bsb_cells cells = node_cells(node);
    return ASK(scope, bsb_placement_read_rotations, &cells, first, count, rows);
}

static bool load_additional(struct scope *scope, const struct node *node, const void *data,
                            uint64_t first, size_t count, void *rows)
{
    bsb_cells cells = node_cells(node);
    return ASK(scope, bsb_placement_read_additional, &cells, node->key, first, count, rows);
}

static bool generate_array(struct scope *scope, const struct node *node, struct source *source,
                           bsb_column column, load_fn *load)
{
    bsb_cells cells = node_cells(node);
    AUTO_RESULT bsb_column_info *info = NULL;
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &cells, &count) ||
        !ASK(scope, bsb_placement_describe, &cells, column, node->key, &info))
        return false;
    uint64_t dims[BSB_MAX_RANK + 1] = {count};
    memcpy(dims + 1, info->shape.dims, sizeof info->shape.dims);
    npy_put_header(source_add_bytes(source), NPY_FLOAT64, info->shape.rank + 1, dims);
    source_add_rows(source,
                    (struct rows){.count = count,
                                  .row_bytes = MIN(info->width, UINT32_MAX) * sizeof(double),
                                  .load = load});
    return source_follow(scope, source, "/placement", node->object);
}

bool generate_positions(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_array(scope, node, source, BSB_POSITION, load_positions);
}

bool generate_rotations(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_array(scope, node, source, BSB_ROTATION, load_rotations);
}

bool generate_additional(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_array(scope, node, source, BSB_ADDITIONAL, load_additional);
}
