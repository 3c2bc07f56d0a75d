/* sonata/: the network as a SONATA circuit. docs/sonata.md describes the files. */
#pragma once

#include "view/generator.h"

extern const struct row sonata_tree[];

/* configs.c */
generate_fn generate_circuit_config, generate_simulation_config;
/* node_sets.c and readme.c */
generate_fn generate_node_sets, generate_simulated_sets, generate_sonata_readme;
/* nodes.c, edges.c, pairs.c and sections.c */
generate_fn generate_nodes, generate_edges, generate_paired_edges, generate_sectioned_swc;
/* types.c */
generate_fn generate_node_types, generate_edge_types, generate_pair_types, generate_node_params,
    generate_edge_params;
