/* An open file, and a file's attributes. */
#pragma once

#include "mount/inode.h"

struct descriptor {
    struct inode *inode;
    bool writes, can_map, of_stored_file;
    bool direct_io, keep_cache; /* for the kernel */
    struct content *snapshot;   /* of a live file, or read through a private inode */
};

/* With O_CREAT, the inode has just been made. */
struct descriptor *file_open(struct inode *inode, int flags, pid_t opener);

/* Gets the bytes that were asked for, or fewer at the end: in memory, or else at `offset` of `fd`.
 */
typedef void delivery_fn(const char *bytes, int fd, uint64_t offset, size_t size, void *user);
bool file_read(struct descriptor *file, uint64_t offset, size_t size, delivery_fn *deliver,
               void *user);

/* `flags` are the descriptor's at this moment. It may take fewer bytes than `*size`, and says so.
 */
bool file_write(struct descriptor *file, uint64_t offset, size_t *size, const char *bytes,
                int flags, struct caller writer);

/* For every close of a copy of the descriptor. */
bool file_flush(struct descriptor *file, struct caller closer);
bool file_sync(struct descriptor *file);
/* These free it: when the last copy and the last memory map have gone, or when the mount ends. */
void file_release(struct descriptor *file);
void file_abandon(void *descriptor);

/* `file` may be NULL. */
struct stat file_stat(struct inode *inode, const struct descriptor *file);
bool file_truncate(struct inode *inode, struct descriptor *file, uint64_t size);
bool file_set_attributes(struct inode *inode, const bsb_file_attributes *attributes);

/* xattr.c. A NULL value removes one. The list has a NUL after each name. */
bool xattr_get(struct inode *inode, const char *name, GString *value);
bool xattr_list(struct inode *inode, GString *names);
bool xattr_set(struct inode *inode, const char *name, const char *value, size_t size, int flags);
