/* Every set and morphology is listed, so that a listing reads nothing but names and the
 * configuration. It is circuit_config.json that says which of them belong to the circuit. */
#include "sonata/tree.h"

#include "sonata/circuit.h"
#include "sonata/simulation.h"

static bool add_names(struct listing *listing, const struct row *row, const bsb_names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        g_autofree char *name = file_name_of(names->names[i]);
        listing_add(listing, row, names->names[i], name);
    }
    return true;
}

static bool list_nodes(struct scope *scope, const struct node *directory, const struct row *row,
                       struct listing *listing)
{
    AUTO_RESULT bsb_names *names = NULL;
    return ASK(scope, bsb_placement_list, &names) && add_names(listing, row, names);
}

static bool list_edges(struct scope *scope, const struct node *directory, const struct row *row,
                       struct listing *listing)
{
    AUTO_RESULT bsb_names *names = NULL;
    return ASK(scope, bsb_connectivity_list, &names) && add_names(listing, row, names);
}

static bool list_swc(struct scope *scope, const struct node *directory, const struct row *row,
                     struct listing *listing)
{
    AUTO_RESULT bsb_names *names = NULL;
    return ASK(scope, bsb_morphology_list, &names) && add_names(listing, row, names);
}

/* Takes over the model. */
static bool list_if_whole(struct listing *listing, const struct row *row, struct model *given)
{
    g_autoptr(Model) model = given;
    if (model && model->state == MODEL_WHOLE)
        listing_add(listing, row, NULL, row->name);
    return model;
}

static bool list_with_model(struct scope *scope, const struct node *directory,
                            const struct row *row, struct listing *listing)
{
    return list_if_whole(listing, row, model_of_tag(scope, directory->object));
}

static bool list_with_simulation(struct scope *scope, const struct node *directory,
                                 const struct row *row, struct listing *listing)
{
    return list_if_whole(listing, row, model_of_simulation(scope));
}

static const struct row node_population[] = {
    {PARAMS_FILE, .generate = generate_node_params},
    {"node_types.csv", .generate = generate_node_types},
    {"nodes.h5", .generate = generate_nodes},
    {0},
};

static const struct row edge_population[] = {
    {PARAMS_FILE, .generate = generate_edge_params},
    {"edge_types.csv", .generate = generate_edge_types},
    {"edges.h5", .generate = generate_edges},
    {"pair_types.csv", .list = list_with_model, .generate = generate_pair_types},
    {"pairs.h5", .list = list_with_model, .generate = generate_paired_edges},
    {0},
};

static const struct row nodes[] = {
    {.suffix = "", .list = list_nodes, .binds = BINDS_OBJECT, .children = node_population},
    {0},
};

static const struct row edges[] = {
    {.suffix = "", .list = list_edges, .binds = BINDS_OBJECT, .children = edge_population},
    {0},
};

static const struct row morphologies[] = {
    {.suffix = ".swc", .list = list_swc, .binds = BINDS_OBJECT, .generate = generate_sectioned_swc},
    {0},
};

const struct row sonata_tree[] = {
    {"README.txt", .generate = generate_sonata_readme},
    {"circuit_config.json", .generate = generate_circuit_config},
    {"edges", .children = edges},
    {"morphologies", .children = morphologies},
    {"node_sets.json", .generate = generate_node_sets},
    {"nodes", .children = nodes},
    {"simulation_config.json", .generate = generate_simulation_config},
    {SIMULATED_SETS_FILE, .list = list_with_simulation, .generate = generate_simulated_sets},
    {0},
};
