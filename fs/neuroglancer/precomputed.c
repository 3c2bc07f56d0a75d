#include "neuroglancer/precomputed.h"

#include "base/hash.h"

#include <math.h>

/* A thousand kilometres. The viewer's arithmetic overflows long before a float does. */
#define FARTHEST_UM 1e12

bool is_placed(const double xyz[3])
{
    return fabs(xyz[0]) < FARTHEST_UM && fabs(xyz[1]) < FARTHEST_UM && fabs(xyz[2]) < FARTHEST_UM;
}

cJSON *json_reals(const double *values, size_t count)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(array, json_real(values[i]));
    return array;
}

cJSON *json_segment(uint64_t segment)
{
    char digits[sizeof "18446744073709551615"];
    g_snprintf(digits, sizeof digits, "%" PRIu64, segment);
    return json_text(digits);
}

static void add_dimension(cJSON *dimensions, const char *name, double scale, const char *unit)
{
    cJSON *pair = cJSON_AddArrayToObject(dimensions, name);
    cJSON_AddItemToArray(pair, json_real(scale));
    cJSON_AddItemToArray(pair, json_text(unit));
}

cJSON *json_dimensions(void)
{
    cJSON *dimensions = cJSON_CreateObject();
    for (const char *axis = "xyz"; *axis; axis++)
        add_dimension(dimensions, (char[]){*axis, '\0'}, 1e-6, "m");
    return dimensions;
}

void dimensions_add_time(cJSON *dimensions, double unit_ms)
{
    add_dimension(dimensions, "t", unit_ms / 1000, "s");
}

cJSON *json_add_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

struct annotation annotation_at(uint64_t id, const double xyz[3], size_t property)
{
    return (struct annotation){
        id, {{(float)xyz[0]}, {(float)xyz[1]}, {(float)xyz[2]}, {.whole = (uint32_t)property}}};
}

void annotations_shuffle(GArray *list)
{
    struct annotation *all = (struct annotation *)list->data;
    for (size_t i = 1; i < list->len; i++) {
        size_t other = hash_number(0, i) % (i + 1);
        struct annotation moved = all[i];
        all[i] = all[other];
        all[other] = moved;
    }
}

void annotations_print(GString *out, const GArray *list, size_t words)
{
    const struct annotation *all = (const struct annotation *)list->data;
    put_bytes(out, &(uint64_t){list->len}, sizeof(uint64_t));
    for (size_t i = 0; i < list->len; i++)
        put_bytes(out, all[i].words, words * sizeof *all[i].words);
    for (size_t i = 0; i < list->len; i++)
        put_bytes(out, &all[i].id, sizeof all[i].id);
}

void annotation_print(GString *out, const struct annotation *annotation, size_t words,
                      const uint64_t *segments, size_t relationships)
{
    put_bytes(out, annotation->words, words * sizeof *annotation->words);
    for (size_t i = 0; i < relationships; i++) {
        put_bytes(out, &(uint32_t){1}, sizeof(uint32_t));
        put_bytes(out, &segments[i], sizeof *segments);
    }
}

cJSON *annotations_describe(const char *type, const struct bounds *bounds)
{
    cJSON *info = cJSON_CreateObject();
    cJSON_AddStringToObject(info, "@type", "neuroglancer_annotations_v1");
    cJSON_AddStringToObject(info, "annotation_type", type);
    cJSON_AddItemToObject(info, "dimensions", json_dimensions());
    cJSON_AddItemToObject(info, "lower_bound", json_reals(bounds->low, 3));
    cJSON_AddItemToObject(info, "upper_bound", json_reals(bounds->high, 3));
    cJSON_AddArrayToObject(info, "properties");
    cJSON_AddArrayToObject(info, "relationships");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(info, "by_id"), "key", "by_id");
    cJSON_AddArrayToObject(info, "spatial");
    return info;
}

void annotations_add_property(cJSON *info, const char *id, const char *type,
                              const char *description, const bsb_names *labels)
{
    cJSON *property = json_add_object(cJSON_GetObjectItem(info, "properties"));
    cJSON_AddStringToObject(property, "id", id);
    cJSON_AddStringToObject(property, "type", type);
    cJSON_AddStringToObject(property, "description", description);
    if (!labels)
        return;
    cJSON *values = cJSON_AddArrayToObject(property, "enum_values");
    cJSON *texts = cJSON_AddArrayToObject(property, "enum_labels");
    for (size_t i = 0; i < labels->count; i++) {
        cJSON_AddItemToArray(values, json_integer((int64_t)i));
        cJSON_AddItemToArray(texts, json_text(labels->names[i]));
    }
}

void annotations_add_relationship(cJSON *info, const char *id)
{
    cJSON *relationship = json_add_object(cJSON_GetObjectItem(info, "relationships"));
    cJSON_AddStringToObject(relationship, "id", id);
    cJSON_AddStringToObject(relationship, "key", id);
}

void annotations_add_level(cJSON *info, const uint32_t tiles[3], const double tile_um[3],
                           uint64_t limit)
{
    cJSON *levels = cJSON_GetObjectItem(info, "spatial");
    g_autofree char *key = g_strdup_printf(LEVEL_PREFIX "%d", cJSON_GetArraySize(levels));
    cJSON *level = json_add_object(levels);
    cJSON_AddStringToObject(level, "key", key);
    cJSON *shape = cJSON_AddArrayToObject(level, "grid_shape");
    for (size_t k = 0; k < 3; k++)
        cJSON_AddItemToArray(shape, json_integer(tiles[k]));
    cJSON_AddItemToObject(level, "chunk_size", json_reals(tile_um, 3));
    cJSON_AddItemToObject(level, "limit", json_integer((int64_t)MAX(limit, 1)));
}
