/* cells/TYPE/ID, except the tables of synapses. All of it comes from the cell's own chunk. */
#include "tree/cell.h"

#include "census/placed_cell.h"
#include "format/columns.h"
#include "format/pictures/plot.h"
#include "format/printers/json.h"
#include "format/printers/swc.h"
#include "format/printers/text.h"
#include "tree/cells.h"

#include <inttypes.h>
#include <math.h>

/* A cell has one name: its id, without a sign or leading zeros. */
bool find_cell(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    uint64_t id = 0;
    uint64_t count;
    *found = name_is_number(name, &id);
    if (*found && !ASK(scope, bsb_placement_count, &(bsb_cells){.type = directory->object}, &count))
        return false;
    *found = *found && id < count;
    return true;
}

bool generate_cells_readme(struct scope *scope, const struct node *node, struct source *source)
{
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &(bsb_cells){.type = node->object}, &count))
        return false;
    GString *out = source_add_bytes(source);
    if (!count)
        return g_string_append(out, "There are no cells of this type.\n");
    g_string_printf(out,
                    "Each cell has a folder here, named for its id in cells.csv: 0 to %" PRIu64
                    ".\n"
                    "The folders are not listed, so that find, du and tar do not walk them all.\n"
                    "Ask for one by name:\n\n"
                    "    ls 0\n"
                    "    cat 0/inputs.csv\n",
                    count - 1);
    return true;
}

static bool load(struct scope *scope, const struct node *node, struct cell *cell)
{
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    return ASK(scope, bsb_placement_locate, &(bsb_cells){.type = node->object}, &layout) &&
           cell_load(scope, node->object, layout, (uint64_t)cell_id(node), cell);
}

struct compartments *cell_compartments(struct scope *scope, const struct node *node)
{
    CELL(cell);
    return load(scope, node, &cell) ? compartments_new(scope, &cell.selection, cell.row, 1) : NULL;
}

/* ---- info.json ---- */

static uint64_t count_synapses(const bsb_synapse_sets *sets)
{
    uint64_t count = 0;
    for (size_t i = 0; i < sets->count; i++)
        count += sets->sets[i].count;
    return count;
}

static bool add_labels(struct scope *scope, const struct cell *cell, cJSON *list)
{
    AUTO_RESULT bsb_labelsets *sets = NULL;
    int64_t key;
    if (!ASK(scope, bsb_placement_read_labels, &cell->selection, cell->row, 1, &key) ||
        !ASK(scope, bsb_placement_labelsets, cell->selection.type, &sets))
        return false;
    const bsb_names *labels = &bsb_labelsets_find(sets, key)->labels;
    for (size_t i = 0; i < labels->count; i++)
        cJSON_AddItemToArray(list, json_text(labels->names[i]));
    return true;
}

static bool add_keys(struct scope *scope, const struct cell *cell, cJSON *json)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    if (!cells_list_keys(scope, &cell->selection, keys))
        return false;
    for (size_t i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        double value;
        if (!ASK(scope, bsb_placement_read_additional, &cell->selection, key, cell->row, 1, &value))
            return false;
        g_autofree char *name = same(key, "inputs") || same(key, "outputs")
                                    ? g_strconcat(cell_columns.key_prefix, key, NULL)
                                    : columns_heading(&cell_columns, key);
        cJSON_AddItemToObject(json, name, json_real(value));
    }
    return true;
}

bool generate_cell_info(struct scope *scope, const struct node *node, struct source *source)
{
    CELL(cell);
    SYNAPSES(synapses);
    double rotation[3];
    if (!load(scope, node, &cell) ||
        !ASK(scope, bsb_placement_read_rotations, &cell.selection, cell.row, 1, rotation) ||
        !synapses_load(scope, node, BSB_INC, &synapses) ||
        !synapses_load(scope, node, BSB_OUT, &synapses))
        return false;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    const struct column_spec *columns = cell_columns.columns;
    cJSON_AddItemToObject(json, columns[CELL_ID].name, json_integer(cell_id(node)));
    cJSON_AddItemToObject(json, columns[CELL_CHUNK].name, json_integer((int64_t)cell.chunk));
    for (size_t k = 0; k < 3; k++)
        cJSON_AddItemToObject(json, columns[CELL_X + k].name, json_real(cell.position[k]));
    for (size_t k = 0; k < 3; k++)
        cJSON_AddItemToObject(json, columns[CELL_ROTATION + k].name, json_real(rotation[k]));
    cJSON_AddItemToObject(json, columns[CELL_MORPHOLOGY].name, json_text(cell.morphology));
    if (!add_labels(scope, &cell, cJSON_AddArrayToObject(json, columns[CELL_LABELS].name)) ||
        !add_keys(scope, &cell, json))
        return false;
    cJSON_AddItemToObject(json, "inputs",
                          json_integer((int64_t)count_synapses(synapses.sets[BSB_INC])));
    cJSON_AddItemToObject(json, "outputs",
                          json_integer((int64_t)count_synapses(synapses.sets[BSB_OUT])));
    json_print(source_add_bytes(source), json);
    return true;
}

/* ---- The morphology ---- */

bool list_cell_morphology(struct scope *scope, const struct node *directory, const struct row *row,
                          struct listing *listing)
{
    CELL(cell);
    bool has;
    if (!load(scope, directory, &cell) || !cell_has_morphology(scope, &cell, &has))
        return false;
    if (has)
        listing_add(listing, row, NULL, row->name);
    return true;
}

bool generate_cell_swc(struct scope *scope, const struct node *node, struct source *source)
{
    CELL(cell);
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!load(scope, node, &cell) || !cell_place_morphology(scope, &cell, &morphology))
        return false;
    if (!morphology)
        return fail(ENOENT, "the cell no longer has a morphology");
    swc_print(source_add_bytes(source), morphology);
    return true;
}

/* ---- plot.svg ---- */

static void add_dots(GArray *groups, const bsb_synapse_sets *sets, const char *direction)
{
    for (const bsb_synapses *set = sets->sets; set < sets->sets + sets->count; set++) {
        if (!set->count)
            continue;
        struct dots dots = {.name = g_strconcat(direction, set->tag, NULL)};
        for (size_t i = 0; i < set->count; i++)
            dots_add(&dots, set->xyz + 3 * i);
        g_array_append_val(groups, dots);
    }
}

bool generate_cell_plot(struct scope *scope, const struct node *node, struct source *source)
{
    CELL(cell);
    SYNAPSES(synapses);
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!load(scope, node, &cell) || !cell_place_morphology(scope, &cell, &morphology) ||
        !synapses_load(scope, node, BSB_INC, &synapses) ||
        !synapses_load(scope, node, BSB_OUT, &synapses))
        return false;
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct dots));
    g_array_set_clear_func(groups, dots_clear);
    add_dots(groups, synapses.sets[BSB_INC], "in: ");
    add_dots(groups, synapses.sets[BSB_OUT], "out: ");
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "%s %s", node->object, node->key);
    if (morphology)
        g_string_append_printf(title, " (%s)", cell.morphology);
    put_count(g_string_append(title, ": "), count_synapses(synapses.sets[BSB_INC]), "input");
    put_count(g_string_append(title, ", "), count_synapses(synapses.sets[BSB_OUT]), "output");
    g_string_append(title, isnan(*cell.position) ? ", no position" : "");
    plot_cell(source_add_bytes(source), title->str, cell.position, morphology, groups);
    return true;
}
