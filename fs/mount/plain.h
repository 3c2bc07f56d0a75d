/* A stored or temporary file, which behaves as a plain one: all its descriptors share one draft.
 * The caller holds the inode's lock exclusively. */
#pragma once

#include "mount/inode.h"

bool plain_write(struct inode *inode, uint64_t offset, size_t size, const char *bytes);
bool plain_truncate(struct inode *inode, uint64_t size);

/* At once, or with the data if that is not stored yet. */
bool plain_set_attributes(struct inode *inode, const bsb_file_attributes *attributes);

bool plain_commit(struct inode *inode);

/* Copies the bytes out of the network, so that the file outlasts its name there. */
bool plain_keep_bytes(struct inode *inode);

/* Takes over the reference to what a write of ours has stored. */
void plain_adopt(struct inode *inode, struct content *stored);

/* Frees what only an open file needs. */
void plain_rest(struct inode *inode);
