#include "census/partitions.h"

#include "format/json_value.h"

#include <math.h>

#define UM3_PER_MM3 1e9

/* NULL also for null, which BSB takes for a setting that was left out. */
static const cJSON *setting(const cJSON *node, const char *key)
{
    const cJSON *value = cJSON_IsObject(node) ? cJSON_GetObjectItemCaseSensitive(node, key) : NULL;
    return cJSON_IsNull(value) ? NULL : value;
}

static const char *text_or(const cJSON *value, const char *fallback)
{
    if (!value)
        return fallback;
    return cJSON_IsString(value) ? value->valuestring : "";
}

static const cJSON *first_of(const cJSON *node)
{
    return node ? node->child : NULL;
}

static bool lists(const cJSON *list, const char *name)
{
    for (const cJSON *item = first_of(list); item; item = item->next)
        if (same(text_or(item, ""), name))
            return true;
    return false;
}

/* BSB offers each of its classes in several modules. */
static bool is_bsb_class(const char *path, const char *class)
{
    return g_str_has_prefix(path, "bsb.") && same(strrchr(path, '.') + 1, class);
}

/* BSB's own regions only move what they hold. Any other class may scale it. */
static bool regions_keep_sizes(const cJSON *config)
{
    const cJSON *regions = setting(config, "regions");
    for (const cJSON *region = first_of(regions); region; region = region->next) {
        const char *kind = text_or(setting(region, "type"), "group");
        bool is_group = same(kind, "group") || is_bsb_class(kind, "RegionGroup");
        bool is_stack = same(kind, "stack") || is_bsb_class(kind, "Stack");
        if (!is_group && !is_stack)
            return false;
    }
    return true;
}

/* A partition is as large as the network along each axis for which it has no size of its own. */
static double partition_um3(const cJSON *partition, const cJSON *network)
{
    static const char *const axes[] = {"x", "y", "z"};
    const char *kind = text_or(setting(partition, "type"), "layer");
    const cJSON *sizes[3];
    for (size_t k = 0; k < 3; k++)
        sizes[k] = setting(network, axes[k]);
    if (same(kind, "layer") || is_bsb_class(kind, "Layer")) {
        const char *axis = text_or(setting(partition, "axis"), "z");
        size_t k = 0;
        while (k < 3 && !same(axis, axes[k]))
            k++;
        if (k == 3)
            return NAN;
        sizes[k] = setting(partition, "thickness");
    } else if (same(kind, "rhomboid") || is_bsb_class(kind, "Rhomboid")) {
        const cJSON *dimensions = setting(partition, "dimensions");
        for (int k = 0; dimensions && k < 3; k++)
            sizes[k] = cJSON_GetArrayItem(dimensions, k);
    } else {
        return NAN;
    }
    double volume = 1;
    for (size_t k = 0; k < 3; k++) {
        double size = json_number(sizes[k]);
        volume *= size >= 0 ? size : NAN;
    }
    return volume;
}

static double sum_um3(const cJSON *config, const GPtrArray *blocks)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    double volume = 0;
    for (size_t i = 0; i < blocks->len; i++) {
        const cJSON *names = setting(blocks->pdata[i], "partitions");
        if (!first_of(names))
            return NAN;
        for (const cJSON *name = first_of(names); name; name = name->next) {
            const cJSON *partition = setting(setting(config, "partitions"), text_or(name, ""));
            if (g_hash_table_add(counted, (void *)partition))
                volume += partition_um3(partition, setting(config, "network"));
        }
    }
    return volume;
}

/* BSB puts these before a `density`, and a `density` before a `count`. */
static bool outranks_density(const cJSON *indications)
{
    return setting(indications, "planar_density") || setting(indications, "relative_to") ||
           setting(indications, "density_key");
}

static double configured_per_um3(const cJSON *spatial, const char *type, const GPtrArray *blocks)
{
    for (size_t i = 0; i < blocks->len; i++) {
        const cJSON *overrides = setting(setting(blocks->pdata[i], "overrides"), type);
        if (setting(overrides, "density") || outranks_density(overrides))
            return NAN;
    }
    return outranks_density(spatial) ? NAN : json_number(setting(spatial, "density"));
}

/* Entities are nowhere, and fixed positions heed neither partitions nor densities. */
static bool fills_partitions(const cJSON *block)
{
    const char *strategy = text_or(setting(block, "strategy"), "");
    return !is_bsb_class(strategy, "Entities") && !is_bsb_class(strategy, "FixedPositions");
}

void partitions_measure(const cJSON *config, const char *type, double *volume_mm3,
                        double *configured_per_mm3)
{
    const cJSON *cell_type = setting(setting(config, "cell_types"), type);
    const cJSON *placement = setting(config, "placement");
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    *volume_mm3 = NAN;
    *configured_per_mm3 = NAN;
    for (const cJSON *block = first_of(placement); block; block = block->next) {
        if (!lists(setting(block, "cell_types"), type))
            continue;
        if (!fills_partitions(block))
            return;
        g_ptr_array_add(blocks, (void *)block);
    }
    if (blocks->len == 0 || cJSON_IsTrue(setting(cell_type, "entity")))
        return;
    double volume = sum_um3(config, blocks) / UM3_PER_MM3;
    if (regions_keep_sizes(config) && isfinite(volume) && volume > 0)
        *volume_mm3 = volume;
    double density = configured_per_um3(setting(cell_type, "spatial"), type, blocks) * UM3_PER_MM3;
    if (isfinite(density))
        *configured_per_mm3 = density;
}
