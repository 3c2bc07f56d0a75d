#include "sonata/circuit.h"

#include "sonata/simulation.h"

/* With the hash and ".swc", a name must fit NAME_MAX. */
enum { MAX_STEM_BYTES = 230, HASH_DIGITS = 16, TYPE_IDS = 1000000000 };

const char *const model_types[] = {[NODES_VIRTUAL] = "virtual",
                                   [NODES_POINT] = "point_neuron",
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
    *population = (struct population){type, .kind = NODES_POINT};
    if (!ASK(scope, bsb_placement_count, &cells, &population->size) ||
        !ASK(scope, bsb_placement_describe, &cells, BSB_POSITION, NULL, &positions) ||
        !ASK(scope, bsb_placement_morphologies, &cells, &morphologies))
        return false;
    population->kind = !positions->stored_rows ? NODES_VIRTUAL
                       : morphologies->count   ? NODES_BIOPHYSICAL
                                               : NODES_POINT;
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

/* It stops at the first chunk that has a connection. */
static bool find_empty(struct scope *scope, const char *tag, bool *is_empty)
{
    AUTO_RESULT bsb_chunks *chunks = NULL;
    if (!ASK(scope, bsb_connectivity_local_chunks, tag, BSB_OUT, &chunks))
        return false;
    uint64_t count = 0;
    for (size_t i = 0; !count && i < chunks->count; i++) {
        bsb_connections outputs = {tag, .from = {1, &chunks->ids[i]}};
        if (!ASK(scope, bsb_connectivity_count, &outputs, &count))
            return false;
    }
    *is_empty = !count;
    return true;
}

/* It leaves the size at 0. Counting takes a look at every chunk, which few readers need. */
static bool population_of_tag(struct scope *scope, const struct circuit *circuit, const char *tag,
                              struct population *population)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    *population = (struct population){.name = tag};
    if (!ASK(scope, bsb_connectivity_describe, tag, &info))
        return false;
    if (!circuit_find_nodes(circuit, info->pre) || !circuit_find_nodes(circuit, info->post)) {
        population->left_out = "one of its cell types is not in the circuit";
        return true;
    }
    if (!find_empty(scope, tag, &population->is_empty))
        return false;
    /* NEST's own reader divides by the number of edges. */
    population->left_out = population->is_empty ? "it has no connections" : NULL;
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

bool circuit_keep_simulated(struct scope *scope, struct circuit *circuit)
{
    static const char not_run[] = "the simulation does not run it";
    for (size_t i = 0; i < circuit->types->count; i++) {
        struct population *nodes = &circuit->nodes[i];
        g_autoptr(Model) model = model_of_type(scope, nodes->name);
        if (!model)
            return false;
        if (model->state == MODEL_NONE)
            nodes->left_out = not_run;
    }
    for (size_t i = 0; circuit->tags && i < circuit->tags->count; i++) {
        struct population *edges = &circuit->edges[i];
        g_autoptr(Model) model = model_of_tag(scope, edges->name);
        if (!model)
            return false;
        edges->is_paired = model->state == MODEL_WHOLE;
        if (model->state == MODEL_NONE)
            edges->left_out = not_run;
        /* A rule makes connections though none are stored. */
        if (model->state == MODEL_LEFT_OUT && edges->is_empty)
            edges->left_out = NULL;
    }
    return true;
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
