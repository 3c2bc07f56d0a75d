/* Which sets the circuit has, and what it calls them. */
#pragma once

#include "view/generator.h"

#define PARAMS_FILE "dynamics_params.json"
#define SIMULATED_SETS_FILE "simulation_node_sets.json"

/* The name of a set's folder, or of a morphology's file without its ending. Other files refer to
 * it, so it follows from the stored name alone, and has nothing that a reader would expand. */
char *file_name_of(const char *stored);

/* The node_type_id or edge_type_id. It follows from the name, so no other set can change it. */
int64_t type_id_of(const char *name);

enum node_kind { NODES_VIRTUAL, NODES_POINT, NODES_BIOPHYSICAL };
/* SONATA's model_type for each. */
extern const char *const model_types[3];

/* A placement or connectivity set. */
struct population {
    const char *name;
    uint64_t size;
    const char *left_out; /* why it is not in the circuit, or NULL */
    char *damage;         /* why it cannot be read, or NULL; it is in the circuit all the same */
    enum node_kind kind;  /* of nodes */
    bool is_empty;        /* edges that are left out for no other reason */
    bool is_paired;       /* edges that a simulator reads from pairs.h5 */
};

/* Fails if the set is damaged. */
bool population_of_type(struct scope *scope, const char *type, struct population *population);

struct circuit {
    bsb_names *types, *tags;
    struct population *nodes, *edges; /* one for each of those */
};

/* Only the first needs no connectivity set to be read, and leaves `tags` NULL. */
struct circuit *circuit_of_nodes(struct scope *scope);
struct circuit *circuit_of_network(struct scope *scope);
void circuit_free(struct circuit *circuit);

typedef struct circuit Circuit;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Circuit, circuit_free)

/* Leaves out the sets that the NEST simulation does not run. One whose model is left out stays, so
 * that a simulator stops for want of it, and does not run a part of the network. */
bool circuit_keep_simulated(struct scope *scope, struct circuit *circuit);

/* NULL unless the type is in the circuit. */
const struct population *circuit_find_nodes(const struct circuit *circuit, const char *type);
