/* Only what describes the sources is listed. Their data is the whole network again, in a file
 * for each cell, synapse and tile, so that is found by name. */
#include "neuroglancer/tree.h"

#include "results/tree.h"

static bool generate_readme(struct scope *scope, const struct node *node, struct source *source)
{
    g_string_append(source_add_bytes(source),
                    "This is the network in the precomputed format of Neuroglancer. To see it:\n\n"
                    "    bsbfs view NETWORK\n\n"
                    "The files of each cell, synapse and region are made when they are asked for\n"
                    "by name. They are not listed, so a copy of this folder lacks them.\n"
                    "Give a program the folder in the mount, or its address under bsbfs serve.\n");
    return true;
}

static const struct row cell_list[] = {
    {"info", .generate = generate_cell_list},
    {0},
};

static const struct row cells[] = {
    {"info", .generate = generate_skeleton_info},
    {"properties", .children = cell_list},
    {.suffix = "", .find = find_segment, .binds = BINDS_KEY, .generate = generate_skeleton},
    {0},
};

static const struct row box_by_id[] = {
    {.suffix = "", .find = find_box, .binds = BINDS_CHUNK, .generate = generate_box},
    {0},
};

static const struct row all_boxes[] = {
    {.suffix = "", .find = find_only_tile, .generate = generate_boxes},
    {0},
};

static const struct row chunks[] = {
    {"by_id", .children = box_by_id},
    {"info", .generate = generate_boxes_info},
    {"level0", .children = all_boxes},
    {0},
};

static const struct row soma_by_id[] = {
    {.suffix = "", .find = find_soma, .binds = BINDS_KEY, .generate = generate_soma},
    {0},
};

static const struct row soma_of_cell[] = {
    {.suffix = "", .find = find_segment, .binds = BINDS_KEY, .generate = generate_soma_of_cell},
    {0},
};

static const struct row tiles[] = {
    {.suffix = "", .find = find_tile, .binds = BINDS_KEY, .generate = generate_tile},
    {0},
};

static const struct row somata[] = {
    {"by_id", .children = soma_by_id},
    {"cell", .children = soma_of_cell},
    {"info", .generate = generate_somata_info},
    {.suffix = "", .find = find_level, .children = tiles},
    {0},
};

static const struct row synapse_by_id[] = {
    {.suffix = "", .find = find_synapse, .binds = BINDS_KEY, .generate = generate_synapse},
    {0},
};

static const struct row synapses_of_cells[] = {
    {.suffix = "", .find = find_segment, .binds = BINDS_KEY, .generate = generate_synapses_of_cell},
    {0},
};

static const struct row synapses[] = {
    {"by_id", .children = synapse_by_id},
    {"info", .generate = generate_synapses_info},
    {"post", .binds = BINDS_INC, .children = synapses_of_cells},
    {"pre", .children = synapses_of_cells},
    {0},
};

static const struct row line_by_id[] = {
    {.suffix = "", .find = find_line, .binds = BINDS_KEY, .generate = generate_line},
    {0},
};

static const struct row lines_of_cells[] = {
    {.suffix = "", .find = find_segment, .binds = BINDS_KEY, .generate = generate_lines_of_cell},
    {0},
};

static const struct row lines[] = {
    {"by_id", .children = line_by_id},
    {"info", .generate = generate_lines_info},
    {"post", .binds = BINDS_INC, .children = lines_of_cells},
    {"pre", .children = lines_of_cells},
    {0},
};

static const struct row rate_list[] = {
    {"info", .generate = generate_rate_list},
    {0},
};

static const struct row spike_by_id[] = {
    {.suffix = "", .find = find_spike, .binds = BINDS_KEY, .generate = generate_spike},
    {0},
};

static const struct row spikes_of_cells[] = {
    {.suffix = "", .find = find_segment, .binds = BINDS_KEY, .generate = generate_spikes_of_cell},
    {0},
};

static const struct row slabs[] = {
    {.suffix = "", .find = find_slab, .binds = BINDS_KEY, .generate = generate_slab},
    {0},
};

static const struct row spikes[] = {
    {"by_id", .children = spike_by_id},
    {"cell", .children = spikes_of_cells},
    {"info", .generate = generate_spikes_info},
    {"level0", .children = slabs},
    {0},
};

static const struct row run_folder[] = {
    {"rates", .children = rate_list},
    {"somata", .children = somata},
    {"spikes", .children = spikes},
    {0},
};

static const struct row runs[] = {
    {.suffix = "", .list = list_joined_runs, .binds = BINDS_OBJECT, .children = run_folder},
    {0},
};

const struct row neuroglancer_tree[] = {
    {"README.txt", .generate = generate_readme},
    {"cells", .children = cells},
    {CENTRES_FOLDER, .children = chunks},
    {"chunks", .children = chunks},
    {"lines", .children = lines},
    {"results", .list = list_results, .children = runs},
    {"somata", .children = somata},
    {"synapses", .children = synapses},
    {0},
};
