/* Writes to the folders of view/folder.h. Each is one write scope, unless it is given one.
 *
 * A name that a folder would hide is refused, and so is a folder that would take in files that are
 * already there. */
#pragma once

#include "view/content.h"

/* Whether a file in the directory could have this name. It only reads. */
bool folders_check_name(struct view *view, const struct node *directory, const char *name);

/* Comes before a file is stored as `node`. It makes the folders above that are missing, so a file
 * is not lost if another program has removed its folder while it was being written. */
bool folders_prepare(struct scope *scope, const struct node *node);

/* In it and in its folders. Fails with ENOENT if it is not there. */
bool folder_count_files(struct scope *scope, const char *id, uint64_t *count);

bool folder_make(struct view *view, const struct node *node, unsigned mode);
bool folder_set_mode(struct view *view, const struct node *node, unsigned mode);
bool folder_remove(struct view *view, const struct node *node, bool only_if_empty);

/* A file or folder that moves with a folder. */
struct moving {
    const struct node *from;
    const struct content *known; /* the version that is open, or NULL */
    /* For the caller to release. `stored` is the new version, if the bytes are those of `known`. */
    struct node *to;
    struct content *stored;
};

bool folder_rename(struct view *view, const struct node *from, const struct node *to, bool replace,
                   struct moving *moving, size_t count);
