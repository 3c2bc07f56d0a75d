/* The functions that tree.c's table names, by the file that has them. */
#pragma once

#include "view/content.h"
#include "view/listing.h"

/* network.c */
make_fn make_network_info, make_chunk_table, make_stats, make_error_log;
/* placement.c */
list_fn list_types, list_placed_chunks, list_keys;
make_fn make_placement_info, make_positions, make_rotations, make_additional;
/* cells.c */
make_fn make_cells;
/* connectivity.c */
list_fn list_tags, list_local_chunks;
make_fn make_connectivity_info, make_connections, make_pre_locs, make_post_locs;
target_fn target_pre, target_post;
/* morphologies.c */
list_fn list_morphologies;
make_fn make_swc, make_morphology_meta, make_points, make_point_array, make_graph,
    make_morphology_plot;
/* files.c */
list_fn list_files, list_sources, list_config;
make_fn make_stored_file;
/* density.c */
make_fn make_density_plot;
/* hdf5.c */
list_fn list_hdf5;
make_fn make_hdf5_dataset, make_hdf5_attributes, make_hdf5_note;
target_fn target_hdf5;
/* layout.c */
make_fn make_layout;

/* The rows that list_hdf5 chooses from, in the table's order. */
enum hdf5_row {
    HDF5_GROUP,
    HDF5_ARRAY,
    HDF5_TEXT,
    HDF5_JSON,
    HDF5_ATTRIBUTES,
    HDF5_LINK,
    HDF5_EXTERNAL,
    HDF5_CYCLE,
    HDF5_OTHER,
};
