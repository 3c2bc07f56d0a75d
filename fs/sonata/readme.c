/* README.txt: what the circuit lacks of this network, and why. */
#include "sonata/circuit.h"
#include "sonata/keys.h"
#include "sonata/simulation.h"
#include "sonata/tree.h"

#include <inttypes.h>

enum { STEP_CELLS = 1 << 16 };

/* Notes stand under a heading, which is put out with the first of them. */
struct notes {
    GString *out;
    const char *kind, *name;
    bool has_heading;
};

static void put_line(GString *out, const char *indent, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *line = one_line(valid);
    g_string_append_printf(out, "%s%s\n", indent, line);
}

static void G_GNUC_PRINTF(2, 3) note(struct notes *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *heading = g_strconcat(notes->kind, notes->name, NULL);
    if (!notes->has_heading)
        put_line(notes->out, "\n", heading);
    notes->has_heading = true;
    put_line(notes->out, "    ", text);
}

/* Takes over the model. */
static bool note_model(struct notes *notes, struct model *given)
{
    g_autoptr(Model) model = given;
    for (unsigned i = 0; model && i < model->notes->len; i++)
        note(notes, "%s", (char *)model->notes->pdata[i]);
    if (model && model->state == MODEL_LEFT_OUT)
        note(notes, "The simulation does not start until you give it a model.");
    return model;
}

static bool note_positions(struct scope *scope, struct notes *notes, const struct population *nodes)
{
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_describe, &(bsb_cells){.type = nodes->name}, BSB_POSITION, NULL,
             &info))
        return false;
    if (!info->stored_rows)
        note(notes,
             "Its cells are entities, so they have no positions, and nor do their synapses.");
    else if (info->stored_rows < nodes->size)
        note(notes, "%" PRIu64 " of its cells are entities, whose position is NaN.",
             nodes->size - info->stored_rows);
    return true;
}

static bool note_morphologies(struct scope *scope, struct content *content, struct notes *notes,
                              const struct population *nodes)
{
    bsb_cells cells = {.type = nodes->name};
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(scope, bsb_placement_morphologies, &cells, &names))
        return false;
    for (size_t i = 0; i < names->count; i++) {
        bool exists;
        if (!ASK(scope, bsb_morphology_has, names->names[i], &exists))
            return false;
        if (!exists)
            note(notes, "Its morphology %s is not in the network, so synapses on it have no place.",
                 names->names[i]);
    }
    uint64_t without = 0;
    g_autofree int64_t *numbers = g_new(int64_t, MIN(nodes->size, STEP_CELLS));
    for (uint64_t first = 0; names->count && first < nodes->size; first += STEP_CELLS) {
        size_t count = MIN(nodes->size - first, STEP_CELLS);
        if (!content_yield(content, scope) ||
            !ASK(scope, bsb_placement_read_morphologies, &cells, first, count, numbers))
            return false;
        for (size_t i = 0; i < count; i++)
            without += numbers[i] < 0;
    }
    if (without)
        note(notes,
             "%" PRIu64 " of its %" PRIu64 " cells have no morphology, and an empty name for it.",
             without, nodes->size);
    return true;
}

static bool note_keys(struct scope *scope, struct notes *notes, const char *type)
{
    g_autoptr(GArray) keys = keys_of_type(scope, type);
    for (unsigned i = 0; keys && i < keys->len; i++) {
        const struct key *key = &g_array_index(keys, struct key, i);
        g_autofree char *names = key->names ? g_strjoinv(", ", key->names) : NULL;
        if (!names)
            note(notes, "The key %s is left out: it has %" PRIu64 " numbers per cell, not 1 to %d.",
                 key->stored, key->width, MAX_COLUMNS);
        else if (key->is_renamed)
            note(notes, "The key %s is called %s, as its own name is taken.", key->stored, names);
    }
    return keys;
}

static bool note_labels(struct scope *scope, struct notes *notes, const struct circuit *circuit,
                        const char *type)
{
    AUTO_RESULT bsb_labelsets *sets = NULL;
    if (!ASK(scope, bsb_placement_labelsets, type, &sets))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < sets->count; i++)
        for (size_t k = 0; k < sets->sets[i].labels.count; k++) {
            const char *label = sets->sets[i].labels.names[k];
            if (circuit_find_nodes(circuit, label) && g_hash_table_add(seen, (char *)label))
                note(notes, "The node set %s is the cell type. For the label, use %s/%s.", label,
                     type, label);
        }
    return true;
}

static bool note_nodes(struct scope *scope, struct content *content, struct notes *notes,
                       const struct circuit *circuit, const struct population *nodes)
{
    return note_positions(scope, notes, nodes) && note_morphologies(scope, content, notes, nodes) &&
           note_keys(scope, notes, nodes->name) &&
           note_labels(scope, notes, circuit, nodes->name) &&
           note_model(notes, model_of_type(scope, nodes->name));
}

static bool note_end(struct scope *scope, struct notes *notes, const char *type)
{
    g_autoptr(Model) model = model_of_type(scope, type);
    if (model && model->state == MODEL_NONE)
        note(notes, "The simulation does not start, nor does it in BSB: %s has no model.", type);
    return model;
}

static bool note_edges(struct scope *scope, struct notes *notes, const struct population *edges)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!ASK(scope, bsb_connectivity_describe, edges->name, &info) ||
        !ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = edges->name}, &(uint64_t){0}))
        return false;
    g_autoptr(Model) model = model_of_tag(scope, edges->name);
    if (model && model->state != MODEL_NONE && !edges->is_empty) {
        if (!note_end(scope, notes, info->pre))
            return false;
        if (!same(info->pre, info->post) && !note_end(scope, notes, info->post))
            return false;
    }
    return note_model(notes, g_steal_pointer(&model));
}

static bool note_population(struct scope *scope, struct content *content, GString *out,
                            const struct circuit *circuit, const struct population *population,
                            bool is_nodes)
{
    struct notes notes = {out, is_nodes ? "Cell type " : "Connectivity set ", population->name,
                          false};
    const char *damage = population->damage;
    if (population->left_out)
        note(&notes, "It is left out: %s.", population->left_out);
    /* The simulation can have a model for an empty set. */
    bool has_notes = !damage && (!population->left_out || population->is_empty);
    if (has_notes && !(is_nodes ? note_nodes(scope, content, &notes, circuit, population)
                                : note_edges(scope, &notes, population))) {
        if (!failed_on_damage())
            return false;
        damage = failure_current()->message;
    }
    if (damage)
        note(&notes, "It is damaged: %s.", damage);
    return content_yield(content, scope);
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Circuit) circuit = circuit_of_network(scope);
    g_autoptr(Model) simulation = circuit ? model_of_simulation(scope) : NULL;
    if (!simulation)
        return false;
    g_autofree char *origin =
        simulation->name
            ? g_strdup_printf("Models, weights and delays are those of the NEST simulation %s.",
                              simulation->name)
            : g_strdup("No NEST simulation was found, so there are no models, weights or delays.");
    g_string_append(out, "This is a BSB network as a SONATA circuit. Open circuit_config.json.\n"
                         "A node's id is its row of cells.csv, and an edge's id its row of "
                         "connections.csv.\n");
    put_line(out, "", origin);
    if (simulation->name)
        put_line(
            out, "",
            "To run it, open simulation_config.json, which has one edge for each pair of cells.");
    struct notes notes = {out, "Simulation", "", false};
    bool ok = note_model(&notes, g_steal_pointer(&simulation));
    for (size_t i = 0; ok && i < circuit->types->count; i++)
        ok = note_population(scope, content, out, circuit, &circuit->nodes[i], true);
    for (size_t i = 0; ok && i < circuit->tags->count; i++)
        ok = note_population(scope, content, out, circuit, &circuit->edges[i], false);
    return ok;
}

bool generate_sonata_readme(struct scope *scope, const struct node *node, struct source *source)
{
    source->render = render;
    return true;
}
