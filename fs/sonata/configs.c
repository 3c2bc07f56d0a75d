/* circuit_config.json names all of the network. simulation_config.json names what BSB gives NEST.
 */
#include "format/printers/json.h"
#include "sonata/circuit.h"
#include "sonata/simulation.h"
#include "sonata/tree.h"

/* A population's "type" is Blue Brain's addition to SONATA, and has words of its own. */
static const char *const population_types[] = {[NODES_VIRTUAL] = "virtual",
                                               [NODES_POINT] = "point_process",
                                               [NODES_BIOPHYSICAL] = "biophysical"};

/* No absolute path, or a copy would still point into the mount. */
#define MANIFEST "\"manifest\": {\"$BASE_DIR\": \".\"}"

/* `word` is "node" or "edge". The files' names begin with `stem`. */
static void add_population(cJSON *list, const char *word, const char *stem, const char *name,
                           const char *type)
{
    g_autofree char *folder = file_name_of(name);
    cJSON *entry = cJSON_CreateObject();
    static const char *const files[][2] = {{"s_file", "s.h5"}, {"_types_file", "_types.csv"}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *key = g_strconcat(word, files[i][0], NULL);
        g_autofree char *path =
            g_strdup_printf("$BASE_DIR/%ss/%s/%s%s", word, folder, stem, files[i][1]);
        cJSON_AddStringToObject(entry, key, path);
    }
    cJSON_AddStringToObject(
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(entry, "populations"), name), "type", type);
    cJSON_AddItemToArray(list, entry);
}

static void add_circuit(cJSON *config, const struct circuit *circuit, const char *node_sets_file)
{
    g_autofree char *node_sets = g_strconcat("$BASE_DIR/", node_sets_file, NULL);
    cJSON_AddStringToObject(config, "node_sets_file", node_sets);
    cJSON_AddItemToObject(config, "components",
                          cJSON_Parse("{\"morphologies_dir\": \"$BASE_DIR/morphologies\","
                                      " \"biophysical_neuron_models_dir\": \"$BASE_DIR/nodes\","
                                      " \"point_neuron_models_dir\": \"$BASE_DIR/nodes\","
                                      " \"synaptic_models_dir\": \"$BASE_DIR/edges\"}"));
    cJSON *networks = cJSON_AddObjectToObject(config, "networks");
    cJSON *node_list = cJSON_AddArrayToObject(networks, "nodes");
    cJSON *edge_list = cJSON_AddArrayToObject(networks, "edges");
    for (size_t i = 0; i < circuit->types->count; i++) {
        const struct population *nodes = &circuit->nodes[i];
        if (!nodes->left_out)
            add_population(node_list, "node", "node", nodes->name, population_types[nodes->kind]);
    }
    for (size_t i = 0; i < circuit->tags->count; i++) {
        const struct population *edges = &circuit->edges[i];
        if (!edges->left_out)
            add_population(edge_list, "edge", edges->is_paired ? "pair" : "edge", edges->name,
                           "chemical");
    }
}

bool generate_circuit_config(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Circuit) circuit = circuit_of_network(scope);
    if (!circuit)
        return false;
    g_autoptr(cJSON) config = cJSON_Parse("{\"version\": 2, " MANIFEST "}");
    add_circuit(config, circuit, "node_sets.json");
    json_print(source_add_bytes(source), config);
    return true;
}

/* The circuit stands in this file, and is not named by it. NEST's own reader is given both
 * configurations, and only so does it prefer this circuit to the whole one. */
static bool add_simulated_circuit(struct scope *scope, cJSON *config)
{
    g_autoptr(Circuit) circuit = circuit_of_network(scope);
    if (!circuit || !circuit_keep_simulated(scope, circuit))
        return false;
    add_circuit(config, circuit, SIMULATED_SETS_FILE);
    return true;
}

bool generate_simulation_config(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Model) simulation = model_of_simulation(scope);
    if (!simulation)
        return false;
    g_autoptr(cJSON) config = cJSON_Parse("{" MANIFEST ", \"target_simulator\": \"NEST\"}");
    cJSON_AddItemToObject(config, "run", g_steal_pointer(&simulation->params));
    if (simulation->state == MODEL_NONE)
        cJSON_AddStringToObject(config, "network", "$BASE_DIR/circuit_config.json");
    else if (!add_simulated_circuit(scope, config))
        return false;
    json_print(source_add_bytes(source), config);
    return true;
}
