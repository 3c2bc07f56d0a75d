/* Groups and links. A path is absolute, or relative to the open object that comes with it. */
#pragma once

#include "h5/state.h"

bool link_exists(hid_t parent, const char *path);
/* The address of a hard link's object, which HDF5 does not load for it; or HADDR_UNDEF. */
uint64_t link_target(struct h5 *h5, const char *path);
/* Has a reader that decodes headers learn that for all links of a group in one pass, which costs
 * far less than a search for each. The path is absolute. What it fails to note is searched for as
 * usual. */
void group_note_targets(struct h5 *h5, const char *path);
/* The one place where an object is deleted. The link must exist. What is known of tables stays, so
 * the caller sees to any that lay there. */
bool link_delete(struct h5 *h5, hid_t parent, const char *path);
/* The same for a link that may be absent. No table is valid afterwards. */
bool link_remove(struct h5 *h5, const char *path);
bool link_move(struct h5 *h5, const char *from, const char *to);

/* Negative on failure. */
hid_t group_open(hid_t parent, const char *path);
hid_t group_create(hid_t parent, const char *path);
hid_t group_require(hid_t parent, const char *path);

/* The names of a group's links, sorted. An absent group has none. */
bool group_list(void *owner, hid_t parent, const char *path, bsb_names *names);

/* HDF5 turns a name with a slash into nested groups. A collection is a group whose members may have
 * such names, so it has to tell its members from the folders that hold them. */
struct collection {
    const char *path;
    const char *noun;
    /* Whether a link with this name makes a group a member. NULL if the members are datasets. */
    bool (*is_part)(const char *name);
};

bool collection_list(void *owner, hid_t file, const struct collection *collection,
                     bsb_names *names);
bool collection_has(hid_t file, const struct collection *collection, const char *name);

/* Removes a member, and the folders that this leaves empty. */
bool collection_remove(struct h5 *h5, const struct collection *collection, const char *name);

/* Whether the object goes with this link. It outlives a soft link, and one of several hard ones. */
bool link_is_only(hid_t parent, const char *path);
