/* Programs keep files of their own beside the one that they save. So in a folder that has such a
 * file, every name for which the network has no place is scratch: it lives in the staging
 * directory, and is stored if it is renamed to a name that has a place, or when the mount ends. */
#pragma once

#include "mount/inode.h"

/* What making `name` gives. `*node` is NULL for a scratch file. */
bool scratch_place(struct view *view, const struct node *directory, const char *name,
                   bool is_directory, struct node **node);
bool scratch_is_folder(const struct node *node);

/* Whether this thread's process has made a scratch file that is now in the directory. */
bool scratch_is_ready(struct mount *mount, const char *directory, pid_t thread);

/* As the mount ends. */
void scratch_keep_all(struct mount *mount);
