/* A node is a place in the tree: a row of the table in tree/tree.c, and the names met on the way
 * there. */
#pragma once

#include "view/view.h"

struct node;
struct row;
struct listing;
struct source;

/* What writing to a node means. */
enum role {
    ROLE_NONE,
    ROLE_STORED_FILE,
    ROLE_FOLDER,
    ROLE_CONFIG,
    ROLE_CELLS,
    ROLE_CONNECTIONS,
    ROLE_SWC,
    ROLE_POINTS,
    ROLE_META,
    ROLE_PLACEMENT_SET,
    ROLE_CONNECTIVITY_SET,
    ROLE_MORPHOLOGY,
    ROLE_COUNT,
};

enum binding {
    BINDS_NOTHING,
    BINDS_OBJECT,
    BINDS_KEY,
    BINDS_CHUNK,
    BINDS_HDF5_PATH,
    BINDS_FILE_ID,
    BINDS_INC
};

typedef bool list_fn(struct scope *scope, const struct node *directory, const struct row *row,
                     struct listing *listing);
typedef bool generate_fn(struct scope *scope, const struct node *node, struct source *source);
typedef char *target_fn(struct scope *scope, const struct node *node);
typedef bool find_fn(struct scope *scope, const struct node *directory, const char *name,
                     bool *found);

struct row {
    /* One fixed name, or a name per listed item with this suffix. */
    const char *name, *suffix;
    list_fn *list; /* with a fixed name, it decides whether that is there */
    /* Finds one item without a listing, where names cannot clash. Items that have only this are
     * never listed. */
    find_fn *find;
    enum binding binds; /* the field of the node that gets the item's name */

    /* One of these makes it a directory, a file or a link. */
    const struct row *children; /* ends in an empty row */
    generate_fn *generate;
    target_fn *target;

    enum role role;
    bool is_stored_file; /* and so has its metadata as extended attributes */
    bool live;           /* about the daemon: made anew for every reader, and without the network */
};

/* Immutable and counted. */
struct node {
    const struct row *row;
    char *path;   /* from the root, which is "" */
    char *object; /* a cell type, tag, morphology, file id or HDF5 path, as stored */
    char *key;
    bool has_chunk;
    bsb_chunk chunk;
    bsb_direction direction;
    bool aliased; /* it, or a directory above it, is not shown under its own name */
};

struct node *node_root(void);
struct node *node_ref(const struct node *node);
void node_unref(struct node *node);

typedef struct node Node;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_unref)

char *node_child_path(const struct node *directory, const char *name);

/* A name in a directory. */
struct entry {
    const struct row *row;
    char *name;
    char *stored;
    bool is_alias;
};

struct node *node_of_entry(const struct node *directory, const struct entry *entry);

/* The node that making `name` would give, or NULL with EPERM. It need not exist. */
struct node *node_to_be(const struct node *directory, const char *name, bool is_directory);

/* Fails with EPERM for the name of a morphology in a format that is not read. */
bool node_check_format(const struct node *directory, const char *name);
/* Fails with EPERM if no set or morphology may get the name. Programs hide their own files so. */
bool node_check_visible(const char *name);

/* What a node in files/ becomes when the folder `from`, which it is or lies in, becomes `to`. */
struct node *node_moved(const struct node *node, const struct node *from, const struct node *to);

/* The id of the stored file that it shows. config.json has none of its own, so `*active`, for
 * bsb_free, gets that of the active configuration. */
const char *node_file_id(struct scope *scope, const struct node *node, char **active);

char *node_target(struct view *view, const struct node *node);

static inline enum role node_role(const struct node *node)
{
    return node->aliased ? ROLE_NONE : node->row->role;
}

/* Whether its bytes are made from the network's data, and are not those that were written. */
static inline bool node_is_generated(const struct node *node)
{
    return node_role(node) != ROLE_STORED_FILE;
}

/* See folder.h. */
#define FOLDER_MARK "|"

/* What the ids in a folder, or in files/ itself, begin with. */
static inline const char *folder_prefix(const struct node *directory)
{
    return directory->object ? directory->object : "";
}

/* The type bits of st_mode. */
unsigned row_type(const struct row *row);

static inline bsb_chunks node_chunks(const struct node *node)
{
    return (bsb_chunks){node->has_chunk, node->has_chunk ? &node->chunk : NULL};
}

static inline bsb_cells node_cells(const struct node *node)
{
    return (bsb_cells){node->object, .chunks = node_chunks(node)};
}

/* The chunk that has the cell with this network-wide id, which must exist. */
static inline const bsb_chunk_cells *layout_find(const bsb_placement_layout *layout, uint64_t id)
{
    const bsb_chunk_cells *chunk = layout->chunks;
    for (size_t count = layout->count, half; count > 1; count -= half) {
        half = count / 2;
        chunk += chunk[half].first_id <= id ? half : 0;
    }
    return chunk;
}

/* NULL if the set lacks it. */
const bsb_chunk_cells *layout_find_chunk(const bsb_placement_layout *layout, bsb_chunk id);

static inline bool row_is_end(const struct row *row)
{
    return !row->name && !row->suffix;
}

extern const struct row tree_root;

/* Whether what lies at this path tells of the results, in a view that has some. */
bool tree_shows_results(const char *path);
