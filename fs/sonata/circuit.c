#include "sonata/circuit.h"

#include "format/json.h"
#include "sonata/tree.h"

/* With the hash and ".swc", a name must fit NAME_MAX. */
enum { MAX_STEM_BYTES = 230, HASH_DIGITS = 16, TYPE_IDS = 1000000000 };

const char *const node_kind_names[] = {[NODES_VIRTUAL] = "virtual",
                                       [NODES_POINT_PROCESS] = "point_process",
                                       [NODES_BIOPHYSICAL] = "biophysical"};

static char *digest_of(const char *name)
{
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    digest[HASH_DIGITS] = '\0';
    return digest;
}

char *file_name_of(const char *stored)
{
    GString *name = g_string_new(NULL);
    bool is_text = g_utf8_validate(stored, -1, NULL);
    bool is_dots = same(stored, ".") || same(stored, "..");
    for (const char *at = stored; *at; at++)
        if (strchr("$%/", *at) || g_ascii_iscntrl(*at) || is_dots || (*at & 0x80 && !is_text))
            g_string_append_printf(name, "%%%02X", (unsigned char)*at);
        else
            g_string_append_c(name, *at);
    if (name->len > MAX_STEM_BYTES) {
        g_autofree char *digest = digest_of(stored);
        g_string_truncate(name, (size_t)(g_utf8_prev_char(name->str + MAX_STEM_BYTES) - name->str));
        g_string_append_printf(name, "%%~%s", digest);
    }
    return g_string_free(name, false);
}

int64_t type_id_of(const char *name)
{
    g_autofree char *digest = digest_of(name);
    return (int64_t)(g_ascii_strtoull(digest, NULL, 16) % TYPE_IDS);
}

bool population_of_type(struct scope *scope, const char *type, struct population *population)
{
    bsb_cells cells = {.type = type};
    AUTO_RESULT bsb_column_info *positions = NULL;
    AUTO_RESULT bsb_names *morphologies = NULL;
    *population = (struct population){type, .kind = NODES_POINT_PROCESS};
    if (!ASK(scope, bsb_placement_count, &cells, &population->size) ||
        !ASK(scope, bsb_placement_describe, &cells, BSB_POSITION, NULL, &positions) ||
        !ASK(scope, bsb_placement_morphologies, &cells, &morphologies))
        return false;
    population->kind = !positions->stored_rows ? NODES_VIRTUAL
                       : morphologies->count   ? NODES_BIOPHYSICAL
                                               : NODES_POINT_PROCESS;
    /* bluepysnap fails on a population without nodes. */
    population->left_out = population->size ? NULL : "it has no cells";
    return true;
}

/* A damaged set must not take the circuit with it, nor vanish from it unnoticed. */
static bool settle(struct population *population, bool was_read)
{
    if (!was_read && !failed_on_damage())
        return false;
    if (!was_read)
        population->damage = g_strdup(failure_current()->message);
    if (!g_utf8_validate(population->name, -1, NULL))
        population->left_out = "its name is not UTF-8";
    return true;
}

struct circuit *circuit_of_nodes(struct scope *scope)
{
    g_autoptr(Circuit) circuit = g_new0(struct circuit, 1);
    if (!ASK(scope, bsb_placement_list, &circuit->types))
        return NULL;
    circuit->nodes = g_new0(struct population, circuit->types->count);
    for (size_t i = 0; i < circuit->types->count; i++) {
        struct population *nodes = &circuit->nodes[i];
        if (!settle(nodes, population_of_type(scope, circuit->types->names[i], nodes)))
            return NULL;
    }
    return g_steal_pointer(&circuit);
}

static int compare_name(const void *name, const void *population)
{
    return strcmp(name, ((const struct population *)population)->name);
}

const struct population *circuit_find_nodes(const struct circuit *circuit, const char *type)
{
    const struct population *found =
        circuit->nodes
            ? bsearch(type, circuit->nodes, circuit->types->count, sizeof *found, compare_name)
            : NULL;
    return found && !found->left_out ? found : NULL;
}

/* It leaves the size at 0. Counting takes a look at every chunk, which few readers need. */
static bool population_of_tag(struct scope *scope, const struct circuit *circuit, const char *tag,
                              struct population *population)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    *population = (struct population){.name = tag};
    if (!ASK(scope, bsb_connectivity_describe, tag, &info))
        return false;
    if (!circuit_find_nodes(circuit, info->pre) || !circuit_find_nodes(circuit, info->post))
        population->left_out = "one of its cell types is not in the circuit";
    return true;
}

struct circuit *circuit_of_network(struct scope *scope)
{
    g_autoptr(Circuit) circuit = circuit_of_nodes(scope);
    if (!circuit || !ASK(scope, bsb_connectivity_list, &circuit->tags))
        return NULL;
    circuit->edges = g_new0(struct population, circuit->tags->count);
    for (size_t i = 0; i < circuit->tags->count; i++) {
        struct population *edges = &circuit->edges[i];
        if (!settle(edges, population_of_tag(scope, circuit, circuit->tags->names[i], edges)))
            return NULL;
    }
    return g_steal_pointer(&circuit);
}

static void free_populations(bsb_names *names, struct population *populations)
{
    for (size_t i = 0; populations && i < names->count; i++)
        g_free(populations[i].damage);
    g_free(populations);
    bsb_free(names);
}

void circuit_free(struct circuit *circuit)
{
    free_populations(circuit->types, circuit->nodes);
    free_populations(circuit->tags, circuit->edges);
    g_free(circuit);
}

/* `word` is "node" or "edge". */
static void add_population(cJSON *list, const char *word, const char *name, const char *type)
{
    g_autofree char *folder = file_name_of(name);
    cJSON *entry = cJSON_CreateObject();
    static const char *const files[][2] = {{"s_file", "s.h5"}, {"_types_file", "_types.csv"}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *key = g_strconcat(word, files[i][0], NULL);
        g_autofree char *path =
            g_strdup_printf("$BASE_DIR/%ss/%s/%s%s", word, folder, word, files[i][1]);
        cJSON_AddStringToObject(entry, key, path);
    }
    cJSON_AddStringToObject(
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(entry, "populations"), name), "type", type);
    cJSON_AddItemToArray(list, entry);
}

bool generate_circuit_config(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Circuit) circuit = circuit_of_network(scope);
    if (!circuit)
        return false;
    /* No absolute path, or a copy would still point into the mount. */
    g_autoptr(cJSON) json =
        cJSON_Parse("{\"version\": 2, \"manifest\": {\"$BASE_DIR\": \".\"},"
                    " \"node_sets_file\": \"$BASE_DIR/node_sets.json\", \"components\": {"
                    "  \"morphologies_dir\": \"$BASE_DIR/morphologies\","
                    "  \"biophysical_neuron_models_dir\": \"$BASE_DIR/nodes\","
                    "  \"point_neuron_models_dir\": \"$BASE_DIR/nodes\","
                    "  \"synaptic_models_dir\": \"$BASE_DIR/edges\"}}");
    cJSON *networks = cJSON_AddObjectToObject(json, "networks");
    cJSON *nodes = cJSON_AddArrayToObject(networks, "nodes");
    cJSON *edges = cJSON_AddArrayToObject(networks, "edges");
    for (size_t i = 0; i < circuit->types->count; i++)
        if (!circuit->nodes[i].left_out)
            add_population(nodes, "node", circuit->nodes[i].name,
                           node_kind_names[circuit->nodes[i].kind]);
    for (size_t i = 0; i < circuit->tags->count; i++)
        if (!circuit->edges[i].left_out)
            add_population(edges, "edge", circuit->edges[i].name, "chemical");
    json_print(source_add_bytes(source), json);
    return true;
}
