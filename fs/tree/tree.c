/* The tree. A new file is one row here, and one function in this folder. view/node.h says what a
 * row can have, and view/generator.h what the function does. */
#include "neuroglancer/tree.h"
#include "results/tree.h"
#include "sonata/tree.h"
#include "view/generator.h"

#include <openness.h>

/* network.c */
generate_fn generate_network_info, generate_stats, generate_error_log;
/* chunks.c */
find_fn find_placed_chunk, find_local_chunk;
generate_fn generate_network_chunks, generate_placed_chunks, generate_local_chunks,
    generate_chunks_readme;
/* placement.c, cells.c and density.c */
list_fn list_types, list_keys;
generate_fn generate_placement_info, generate_positions, generate_rotations, generate_additional,
    generate_cells, generate_density_plot;
/* connectivity.c */
list_fn list_tags;
generate_fn generate_connectivity_info, generate_connections, generate_pre_locs, generate_post_locs;
target_fn target_pre, target_post;
/* parquet.c and xyz.c */
generate_fn generate_cells_parquet, generate_connections_parquet, generate_pairs_parquet,
    generate_pre_xyz, generate_post_xyz;
/* cell.c and cell_synapses.c */
find_fn find_cell;
list_fn list_cell_morphology;
generate_fn generate_cells_readme, generate_cell_info, generate_cell_swc, generate_cell_plot,
    generate_inputs, generate_outputs, generate_partners;
/* summary.c, sets.c and report.c */
generate_fn generate_summary_text, generate_type_table, generate_label_table, generate_set_table,
    generate_network_plot, generate_convergence, generate_divergence, generate_distances,
    generate_compartments, generate_set_plot, generate_report;
/* morphologies.c */
list_fn list_morphologies, list_stored_meta;
find_fn find_morphology;
generate_fn generate_swc, generate_morphology_meta, generate_stored_meta, generate_points,
    generate_point_array, generate_graph, generate_morphology_plot;
/* files.c */
list_fn list_files, list_sources, list_config;
find_fn find_file, find_folder;
generate_fn generate_stored_file;
/* hdf5.c and layout.c */
list_fn list_hdf5;
generate_fn generate_hdf5_dataset, generate_hdf5_attributes, generate_hdf5_note, generate_layout;
target_fn target_hdf5;

static const struct row additional[] = {
    {.suffix = ".npy", .list = list_keys, .binds = BINDS_KEY, .generate = generate_additional},
    {0},
};

static const struct row placed_chunk[] = {
    {"additional", .children = additional},
    {"cells.csv", .generate = generate_cells},
    {"info.json", .generate = generate_placement_info},
    {"position.npy", .generate = generate_positions},
    {"rotation.npy", .generate = generate_rotations},
    {0},
};

static const struct row placed_chunks[] = {
    {"README.txt", .generate = generate_chunks_readme},
    {.suffix = "", .find = find_placed_chunk, .binds = BINDS_CHUNK, .children = placed_chunk},
    {0},
};

static const struct row placement_set[] = {
    {"additional", .children = additional},
    {"cells.csv", .generate = generate_cells, .role = ROLE_CELLS},
    {"cells.parquet", .generate = generate_cells_parquet},
    {"chunks", .children = placed_chunks},
    {"chunks.csv", .generate = generate_placed_chunks},
    {"info.json", .generate = generate_placement_info},
    {"plot.svg", .generate = generate_density_plot},
    {"position.npy", .generate = generate_positions},
    {"rotation.npy", .generate = generate_rotations},
    {0},
};

static const struct row placement[] = {
    {.suffix = "",
     .list = list_types,
     .binds = BINDS_OBJECT,
     .children = placement_set,
     .role = ROLE_PLACEMENT_SET},
    {0},
};

static const struct row local_chunk[] = {
    {"connections.csv", .generate = generate_connections},
    {"post_locs.npy", .generate = generate_post_locs},
    {"pre_locs.npy", .generate = generate_pre_locs},
    {0},
};

static const struct row local_chunks[] = {
    {"README.txt", .generate = generate_chunks_readme},
    {.suffix = "", .find = find_local_chunk, .binds = BINDS_CHUNK, .children = local_chunk},
    {0},
};

static const struct row connectivity_set[] = {
    {"chunks.csv", .generate = generate_local_chunks},
    {"connections.csv", .generate = generate_connections, .role = ROLE_CONNECTIONS},
    {"connections.parquet", .generate = generate_connections_parquet},
    {"inc", .binds = BINDS_INC, .children = local_chunks},
    {"info.json", .generate = generate_connectivity_info},
    {"out", .children = local_chunks},
    {"post", .target = target_post},
    {"post_locs.npy", .generate = generate_post_locs},
    {"post_xyz.npy", .generate = generate_post_xyz},
    {"pre", .target = target_pre},
    {"pre_locs.npy", .generate = generate_pre_locs},
    {"pre_xyz.npy", .generate = generate_pre_xyz},
    {0},
};

static const struct row connectivity[] = {
    {.suffix = "",
     .list = list_tags,
     .binds = BINDS_OBJECT,
     .children = connectivity_set,
     .role = ROLE_CONNECTIVITY_SET},
    {0},
};

static const struct row cell[] = {
    {"info.json", .generate = generate_cell_info},
    {"inputs.csv", .generate = generate_inputs},
    {"morphology.swc", .list = list_cell_morphology, .generate = generate_cell_swc},
    {"outputs.csv", .generate = generate_outputs},
    {"partners.csv", .generate = generate_partners},
    {"plot.svg", .generate = generate_cell_plot},
    {0},
};

static const struct row cells_of_type[] = {
    {"README.txt", .generate = generate_cells_readme},
    {.suffix = "", .find = find_cell, .binds = BINDS_KEY, .children = cell},
    {0},
};

static const struct row cells[] = {
    {.suffix = "", .list = list_types, .binds = BINDS_OBJECT, .children = cells_of_type},
    {0},
};

static const struct row set_summary[] = {
    {"compartments.csv", .generate = generate_compartments},
    {"convergence.csv", .generate = generate_convergence},
    {"distance.csv", .generate = generate_distances},
    {"divergence.csv", .generate = generate_divergence},
    {"pairs.parquet", .generate = generate_pairs_parquet},
    {"plot.svg", .generate = generate_set_plot},
    {0},
};

static const struct row set_summaries[] = {
    {.suffix = "", .list = list_tags, .binds = BINDS_OBJECT, .children = set_summary},
    {0},
};

static const struct row summary[] = {
    {"cell_types.csv", .generate = generate_type_table},
    {"connectivity.csv", .generate = generate_set_table},
    {"labels.csv", .generate = generate_label_table},
    {"plot.svg", .generate = generate_network_plot},
    {"report.html", .generate = generate_report},
    {"sets", .children = set_summaries},
    {"summary.txt", .generate = generate_summary_text},
    {0},
};

static const struct row morphology[] = {
    {"data.npy", .generate = generate_point_array},
    {"graph.npy", .generate = generate_graph},
    {"meta.json", .generate = generate_morphology_meta, .role = ROLE_META},
    {"meta.stored", .list = list_stored_meta, .generate = generate_stored_meta, .role = ROLE_META},
    {"plot.svg", .generate = generate_morphology_plot},
    {"points.csv", .generate = generate_points, .role = ROLE_POINTS},
    {0},
};

static const struct row morphologies[] = {
    {.suffix = ".swc",
     .list = list_morphologies,
     .find = find_morphology,
     .binds = BINDS_OBJECT,
     .generate = generate_swc,
     .role = ROLE_SWC},
    {.suffix = "",
     .list = list_morphologies,
     .find = find_morphology,
     .binds = BINDS_OBJECT,
     .children = morphology,
     .role = ROLE_MORPHOLOGY},
    {0},
};

/* list_files lists both rows. */
static const struct row files[] = {
    {.suffix = "",
     .list = list_files,
     .find = find_file,
     .binds = BINDS_FILE_ID,
     .generate = generate_stored_file,
     .is_stored_file = true,
     .role = ROLE_STORED_FILE},
    {.suffix = "",
     .find = find_folder,
     .binds = BINDS_FILE_ID,
     .children = files,
     .role = ROLE_FOLDER},
    {0},
};

static const struct row sources[] = {
    {.suffix = "",
     .list = list_sources,
     .binds = BINDS_OBJECT,
     .generate = generate_stored_file,
     .is_stored_file = true},
    {0},
};

/* After the first row, in the order of enum hdf5_row in hdf5.c. */
static const struct row hdf5_group[] = {
    {".attrs.json", .generate = generate_hdf5_attributes},
    {.suffix = "", .list = list_hdf5, .binds = BINDS_HDF5_PATH, .children = hdf5_group},
    {.suffix = ".npy", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_dataset},
    {.suffix = "", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_dataset},
    {.suffix = ".json", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_dataset},
    {.suffix = ".attrs.json", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_attributes},
    {.suffix = "", .binds = BINDS_HDF5_PATH, .target = target_hdf5},
    {.suffix = ".external", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_note},
    {.suffix = ".cycle", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_note},
    {.suffix = ".other", .binds = BINDS_HDF5_PATH, .generate = generate_hdf5_note},
    {0},
};

static const struct row debugging[] = {
    {"errors.log", .generate = generate_error_log, .live = true},
    {"hdf5", .children = hdf5_group},
    {"layout.csv", .generate = generate_layout},
    {"stats.json", .generate = generate_stats, .live = true},
    {0},
};

static const struct row top[] = {
    {".bsbfs", .children = debugging},
    {"cells", .children = cells},
    {"chunks.csv", .generate = generate_network_chunks},
    {"config.json", .list = list_config, .generate = generate_stored_file, .is_stored_file = true,
     .role = ROLE_CONFIG},
    {"connectivity", .children = connectivity},
    {"files", .children = files},
    {"info.json", .generate = generate_network_info},
    {"morphologies", .children = morphologies},
    {"neuroglancer", .children = neuroglancer_tree},
    {"placement", .children = placement},
    {"results", .list = list_results, .children = results_tree},
    {"sonata", .children = sonata_tree},
    {"sources", .children = sources},
    {"summary", .children = summary},
    {0},
};

const struct row tree_root = {"", .children = top};

bool tree_shows_results(const char *path)
{
    static const char *const places[] = {"results", "neuroglancer/results", "summary/report.html",
                                         "summary/summary.txt", ".bsbfs/errors.log"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (openness_encloses(places[i], path))
            return true;
    return false;
}
