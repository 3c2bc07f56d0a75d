/* An inode's staged write, which all its descriptors share, and what a commit of it does to the
 * inode's name and attributes. The caller holds the inode's lock exclusively. */
#pragma once

#include "mount/inode.h"

/* Starts one if there is none. `flags` are those of open(2). */
bool inode_stage(struct inode *inode, int flags);

bool inode_write(struct inode *inode, uint64_t offset, size_t size, const char *bytes);
bool inode_truncate(struct inode *inode, uint64_t size);
/* Truncates it to nothing, for a descriptor with these flags. */
bool inode_empty(struct inode *inode, int flags);
bool inode_commit(struct inode *inode, enum ending ending);

/* Of a stored or scratch file: at once, or with the bytes if those are not stored yet. */
bool inode_set_attributes(struct inode *inode, const bsb_file_attributes *attributes);

/* Copies the bytes out of the network, so that the file outlasts its name there. */
bool inode_keep_bytes(struct inode *inode);

/* The file is now `node`, or NULL for none in the network. `stored` is NULL, or its new version. */
void inode_follow(struct inode *inode, const struct node *node, struct content *stored);

/* Frees what only an open file needs. */
void inode_rest(struct inode *inode);

/* A generated file reads back in our own spelling, which rclone takes for a bad copy. So for a few
 * seconds after a commit, it alone is shown the size and time of what was written. */
struct written {
    uint64_t size;
    int64_t at_us;
};
bool inode_find_written(struct mount *mount, pid_t thread, const char *path, struct written *found);
