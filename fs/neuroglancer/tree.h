/* neuroglancer/: the network in Neuroglancer's precomputed format. docs/viewer.md describes it. */
#pragma once

#include "view/generator.h"

#define CENTRES_FOLDER "chunk_centres"

extern const struct row neuroglancer_tree[];

/* roster.c */
find_fn find_segment;
/* skeletons.c and cell_list.c */
generate_fn generate_skeleton_info, generate_skeleton, generate_cell_list, generate_rate_list;
/* somata.c */
find_fn find_level, find_tile, find_soma;
generate_fn generate_somata_info, generate_tile, generate_soma, generate_soma_of_cell;
/* synapses.c */
find_fn find_synapse, find_line;
generate_fn generate_synapses_info, generate_synapses_of_cell, generate_synapse,
    generate_lines_info, generate_lines_of_cell, generate_line;
/* boxes.c */
find_fn find_box, find_only_tile;
generate_fn generate_boxes_info, generate_boxes, generate_box;
/* activity.c and spikes.c */
list_fn list_joined_runs;
find_fn find_slab, find_spike;
generate_fn generate_spikes_info, generate_slab, generate_spikes_of_cell, generate_spike;
