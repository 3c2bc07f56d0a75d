/* Which sets the circuit has, and what it calls them. */
#pragma once

#include "view/generator.h"

#define PARAMS_FILE "dynamics_params.json"

/* The name of a set's folder, or of a morphology's file without its ending. Other files refer to
 * it, so it follows from the stored name alone, and has nothing that a reader would expand. */
char *file_name_of(const char *stored);

/* The node_type_id or edge_type_id. It follows from the name, so no other set can change it. */
int64_t type_id_of(const char *name);

enum node_kind { NODES_VIRTUAL, NODES_POINT_PROCESS, NODES_BIOPHYSICAL };
extern const char *const node_kind_names[3];

/* A placement or connectivity set. */
struct population {
    const char *name;
    uint64_t size;
    const char *left_out; /* why it is not in the circuit, or NULL */
    char *damage;         /* why it cannot be read, or NULL; it is in the circuit all the same */
    enum node_kind kind;  /* of nodes */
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

/* NULL unless the type is in the circuit. */
const struct population *circuit_find_nodes(const struct circuit *circuit, const char *type);
