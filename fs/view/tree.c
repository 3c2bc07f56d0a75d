/* The tree. A new file is one row here and one function. */
#include "view/makers.h"

static const struct row additional[] = {
    {.suffix = ".npy", .list = list_keys, .binds = BINDS_KEY, .make = make_additional},
    {0},
};

static const struct row placed_chunk[] = {
    {"additional", .children = additional},     {"cells.csv", .make = make_cells},
    {"info.json", .make = make_placement_info}, {"position.npy", .make = make_positions},
    {"rotation.npy", .make = make_rotations},   {0},
};

static const struct row placed_chunks[] = {
    {.suffix = "", .list = list_placed_chunks, .binds = BINDS_CHUNK, .children = placed_chunk},
    {0},
};

static const struct row placement_set[] = {
    {"additional", .children = additional},   {"cells.csv", .make = make_cells, .role = ROLE_CELLS},
    {"chunks", .children = placed_chunks},    {"info.json", .make = make_placement_info},
    {"plot.svg", .make = make_density_plot},  {"position.npy", .make = make_positions},
    {"rotation.npy", .make = make_rotations}, {0},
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
    {"connections.csv", .make = make_connections},
    {"post_locs.npy", .make = make_post_locs},
    {"pre_locs.npy", .make = make_pre_locs},
    {0},
};

static const struct row local_chunks[] = {
    {.suffix = "", .list = list_local_chunks, .binds = BINDS_CHUNK, .children = local_chunk},
    {0},
};

static const struct row connectivity_set[] = {
    {"connections.csv", .make = make_connections, .role = ROLE_CONNECTIONS},
    {"inc", .binds = BINDS_INC, .children = local_chunks},
    {"info.json", .make = make_connectivity_info},
    {"out", .children = local_chunks},
    {"post", .target = target_post},
    {"post_locs.npy", .make = make_post_locs},
    {"pre", .target = target_pre},
    {"pre_locs.npy", .make = make_pre_locs},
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

static const struct row morphology[] = {
    {"data.npy", .make = make_point_array},
    {"graph.npy", .make = make_graph},
    {"meta.json", .make = make_morphology_meta},
    {"plot.svg", .make = make_morphology_plot},
    {"points.csv", .make = make_points, .role = ROLE_POINTS},
    {0},
};

static const struct row morphologies[] = {
    {.suffix = ".swc",
     .list = list_morphologies,
     .binds = BINDS_OBJECT,
     .make = make_swc,
     .role = ROLE_SWC},
    {.suffix = "",
     .list = list_morphologies,
     .binds = BINDS_OBJECT,
     .children = morphology,
     .role = ROLE_MORPHOLOGY},
    {0},
};

static const struct row files[] = {
    {.suffix = "",
     .list = list_files,
     .has = bsb_file_has,
     .binds = BINDS_OBJECT,
     .make = make_stored_file,
     .role = ROLE_STORED_FILE},
    {0},
};

static const struct row sources[] = {
    {.suffix = "", .list = list_sources, .binds = BINDS_OBJECT, .make = make_stored_file},
    {0},
};

/* After the first row, in the order of enum hdf5_row. */
static const struct row hdf5_group[] = {
    {".attrs.json", .make = make_hdf5_attributes},
    {.suffix = "", .list = list_hdf5, .binds = BINDS_HDF5_PATH, .children = hdf5_group},
    {.suffix = ".npy", .binds = BINDS_HDF5_PATH, .make = make_hdf5_dataset},
    {.suffix = "", .binds = BINDS_HDF5_PATH, .make = make_hdf5_dataset},
    {.suffix = ".json", .binds = BINDS_HDF5_PATH, .make = make_hdf5_dataset},
    {.suffix = ".attrs.json", .binds = BINDS_HDF5_PATH, .make = make_hdf5_attributes},
    {.suffix = "", .binds = BINDS_HDF5_PATH, .target = target_hdf5},
    {.suffix = ".external", .binds = BINDS_HDF5_PATH, .make = make_hdf5_note},
    {.suffix = ".cycle", .binds = BINDS_HDF5_PATH, .make = make_hdf5_note},
    {.suffix = ".other", .binds = BINDS_HDF5_PATH, .make = make_hdf5_note},
    {0},
};

static const struct row debugging[] = {
    {"errors.log", .make = make_error_log, .live = true},
    {"hdf5", .children = hdf5_group},
    {"layout.csv", .make = make_layout},
    {"stats.json", .make = make_stats, .live = true},
    {0},
};

static const struct row top[] = {
    {".bsbfs", .children = debugging},
    {"chunks.csv", .make = make_chunk_table},
    {"config.json", .list = list_config, .make = make_stored_file, .role = ROLE_CONFIG},
    {"connectivity", .children = connectivity},
    {"files", .children = files},
    {"info.json", .make = make_network_info},
    {"morphologies", .children = morphologies},
    {"placement", .children = placement},
    {"sources", .children = sources},
    {0},
};

const struct row tree_root = {"", .children = top};
