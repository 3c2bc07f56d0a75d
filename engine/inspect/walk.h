/* The file as a tree: hard links are followed, and a group is entered under one path only. */
#pragma once

#include "base/map.h"
#include "h5/library.h"

/* Paths are resolved from the root, so the work grows with the square of this. */
enum { WALK_MAX_DEPTH = 128 };

/* What a path ends in. */
struct node {
    const char *path;
    H5L_type_t link;
    /* Behind a hard link: */
    H5O_type_t type;
    unsigned links;
    unsigned char token[16]; /* equal for the same object */
    const char *first;       /* from a walk: the path under which it came before, or NULL */
};

/* Looks at the last link of a path, which must exist. The node keeps `path`. */
bool node_get(hid_t file, const char *path, struct node *node);

static inline bool node_is(const struct node *node, H5O_type_t type)
{
    return node->link == H5L_TYPE_HARD && node->type == type;
}

/* Where a soft or external link leads. `*other_file` is NULL for a soft one. */
bool node_target(void *owner, hid_t file, const struct node *node, const char **other_file,
                 const char **path);

/* Visits every link, depth first and in the order of names, the root first. It holds nothing open,
 * so it can go on after the file was closed. It is a pool block. */
struct walk;
struct walk *walk_new(void *owner);
/* How many links it has seen and not yet visited. It is over when there are none. */
size_t walk_waiting(const struct walk *walk);
/* The node is valid until the next step. After a failure it has its path, and the walk can go on.
 */
bool walk_next(struct walk *walk, hid_t file, struct node *node);
/* The path that walk_next would give; and going on without it and what lies below it. */
const char *walk_peek(const struct walk *walk);
void walk_skip(struct walk *walk);
/* The path under which an object was visited, or NULL. It knows groups and shared objects. */
const char *walk_first_path(const struct walk *walk, const struct node *node);
