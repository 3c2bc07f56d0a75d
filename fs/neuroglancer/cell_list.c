/* cells/properties/info: the list in which the viewer searches. A cell is named TYPE/ID, and is
 * tagged with its type and its labels. A run's rates/info adds a column to it. */
#include "format/escape.h"
#include "format/labels.h"
#include "neuroglancer/activity.h"
#include "neuroglancer/precomputed.h"
#include "neuroglancer/roster.h"
#include "neuroglancer/tree.h"

#include <stdlib.h>

/* The viewer loads the list whole, at some 40 bytes a cell. It keeps a tag's number in 16 bits. */
enum { MAX_LISTED_CELLS = 100000, MAX_TAGS = 1 << 16 };

struct list {
    cJSON *ids, *names, *tags, *tags_of_cells;
    GHashTable *numbers; /* of the tags, by their text in lower case */
};

/* A search is split at spaces, and ignores case. Names that it cannot tell apart share a tag. */
static void add_tag(struct list *list, const char *name, GArray *numbers)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (size_t taken; *name; name += MAX(taken, 1))
        if (!(taken = escape_put(escaped, name)))
            g_string_append_c(escaped, g_ascii_isspace(*name) ? '_' : *name);
    g_autofree char *tag = g_utf8_make_valid(escaped->len ? escaped->str : "_", -1);
    g_autofree char *key = g_utf8_strdown(tag, -1);
    void *known;
    uint64_t number = g_hash_table_size(list->numbers);
    if (g_hash_table_lookup_extended(list->numbers, key, NULL, &known))
        number = GPOINTER_TO_SIZE(known);
    else if (number == MAX_TAGS)
        return;
    else {
        g_hash_table_insert(list->numbers, g_steal_pointer(&key), GSIZE_TO_POINTER(number));
        cJSON_AddItemToArray(list->tags, json_text(tag));
    }
    g_array_append_val(numbers, number);
}

/* As JSON. The numbers must ascend. */
static char *print_tags(struct list *list, const char *type, bsb_names labels)
{
    g_autoptr(GArray) array = g_array_new(false, false, sizeof(uint64_t));
    add_tag(list, type, array);
    for (size_t i = 0; i < labels.count; i++)
        add_tag(list, labels.names[i], array);
    g_array_sort(array, compare_uint64);
    const uint64_t *numbers = (const uint64_t *)array->data;
    GString *text = g_string_new("[");
    for (size_t i = 0; i < array->len; i++)
        if (!i || numbers[i] != numbers[i - 1])
            g_string_append_printf(text, "%s%" PRIu64, i ? "," : "", numbers[i]);
    return g_string_free(g_string_append_c(text, ']'), false);
}

static bool add_type(struct scope *scope, struct list *list, const struct cell_type *type,
                     size_t index)
{
    AUTO_RESULT bsb_labelsets *sets = NULL;
    g_autofree int64_t *keys = g_new(int64_t, type->cells);
    if (!ASK(scope, bsb_placement_labelsets, type->name, &sets) ||
        !ASK(scope, bsb_placement_read_labels, &(bsb_cells){.type = type->name}, 0, type->cells,
             keys))
        return false;
    g_autoptr(GPtrArray) tags_of_sets = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(tags_of_sets, (int)sets->count);
    g_autoptr(GString) name = g_string_new(NULL);
    for (uint64_t id = 0; id < type->cells; id++) {
        const bsb_labelset *set = labels_find(sets, keys[id]);
        if (!set)
            return false;
        void **tags = &tags_of_sets->pdata[set - sets->sets];
        if (!*tags)
            *tags = print_tags(list, type->name, set->labels);
        g_string_printf(name, "%s/%" PRIu64, type->name, id);
        cJSON_AddItemToArray(list->ids, json_segment(segment_of(index, id)));
        cJSON_AddItemToArray(list->names, json_text(name->str));
        cJSON_AddItemToArray(list->tags_of_cells, cJSON_CreateRaw(*tags));
    }
    return true;
}

/* The largest types are left out until the rest fit. This is the size of the smallest of those. It
 * sorts the sizes. */
static uint64_t too_many_cells(uint64_t *sizes, size_t count)
{
    qsort(sizes, count, sizeof *sizes, compare_uint64);
    uint64_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if ((listed += sizes[i]) > MAX_LISTED_CELLS)
            return sizes[i];
    return UINT64_MAX;
}

/* With no cells and no properties yet. */
static cJSON *list_describe(cJSON **ids, cJSON **properties)
{
    cJSON *info = cJSON_CreateObject();
    cJSON_AddStringToObject(info, "@type", "neuroglancer_segment_properties");
    cJSON *table = cJSON_AddObjectToObject(info, "inline");
    *ids = cJSON_AddArrayToObject(table, "ids");
    *properties = cJSON_AddArrayToObject(table, "properties");
    return info;
}

static cJSON *add_property(cJSON *properties, const char *id, const char *type)
{
    cJSON *property = json_add_object(properties);
    cJSON_AddStringToObject(property, "id", id);
    cJSON_AddStringToObject(property, "type", type);
    return property;
}

bool generate_cell_list(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    if (!roster)
        return false;
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct list list = {.numbers = numbers};
    cJSON *properties;
    g_autoptr(cJSON) info = list_describe(&list.ids, &properties);
    list.names = cJSON_AddArrayToObject(add_property(properties, "label", "label"), "values");
    cJSON *tags = add_property(properties, "tags", "tags");
    list.tags = cJSON_AddArrayToObject(tags, "tags");
    list.tags_of_cells = cJSON_AddArrayToObject(tags, "values");
    g_autofree uint64_t *sizes = g_new(uint64_t, roster->count + 1);
    for (size_t i = 0; i < roster->count; i++)
        sizes[i] = roster->types[i].cells;
    uint64_t too_many = too_many_cells(sizes, roster->count);
    for (size_t i = 0; i < roster->count; i++) {
        const struct cell_type *type = &roster->types[i];
        if (type->cells && type->cells < too_many && !add_type(scope, &list, type, i))
            return false;
    }
    json_print_line(source_add_bytes(source), info);
    return true;
}

/* ---- Rates ---- */

static void add_rates(const struct cell_group *group, size_t type, cJSON *ids, cJSON *rates)
{
    for (const struct recorded_cell *cell = group->cells; cell < group->cells + group->count;
         cell++) {
        if (isnan(cell_rate_hz(cell)))
            continue;
        cJSON_AddItemToArray(ids, json_segment(segment_of(type, (uint64_t)cell->id)));
        cJSON_AddItemToArray(rates, json_real(cell_rate_hz(cell)));
    }
}

static bool print_rates(struct scope *scope, const struct node *node,
                        const struct activity *activity, GString *out)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    if (!roster)
        return false;
    cJSON *ids;
    cJSON *properties;
    g_autoptr(cJSON) info = list_describe(&ids, &properties);
    cJSON *property = add_property(properties, RATE_PROPERTY, "number");
    cJSON_AddStringToObject(property, "description", RATE_DESCRIPTION);
    cJSON_AddStringToObject(property, "data_type", "float32");
    cJSON *rates = cJSON_AddArrayToObject(property, "values");
    g_autofree uint64_t *sizes = g_new(uint64_t, activity->group_count + 1);
    for (size_t i = 0; i < activity->group_count; i++)
        sizes[i] = activity->groups[i].count;
    uint64_t too_many = too_many_cells(sizes, activity->group_count);
    for (size_t i = 0; i < roster->count; i++) {
        const struct cell_group *group = activity_find_group(activity, roster->types[i].name);
        if (group && group->count < too_many)
            add_rates(group, i, ids, rates);
    }
    json_print_line(out, info);
    return true;
}

bool generate_rate_list(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_rates, false);
}
