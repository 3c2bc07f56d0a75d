/* An open file, and a file's attributes. */
#pragma once

#include "mount/form.h"
#include "mount/inode.h"

struct descriptor {
    struct inode *inode;
    bool writes, appends;
    pid_t writer;               /* the latest */
    bool direct_io, keep_cache; /* for the kernel */
    struct form *form;          /* under the inode's lock */
    struct content *snapshot;   /* of a live file, or read through a private inode */
};

/* The opener of a file that has just been made. */
enum { CREATOR = -1 };
struct descriptor *file_open(struct inode *inode, int flags, pid_t opener);

/* Gets the bytes that were asked for, or fewer at the end: in memory, or else at `offset` of `fd`.
 */
typedef void delivery_fn(const char *bytes, int fd, uint64_t offset, size_t size, void *user);
bool file_read(struct descriptor *file, uint64_t offset, size_t size, delivery_fn *deliver,
               void *user);

/* The writer of a page that comes back from a memory map, which is never appended. */
enum { FROM_MAP = -1 };
bool file_write(struct descriptor *file, uint64_t offset, size_t size, const char *bytes,
                pid_t writer);

bool file_flush(struct descriptor *file, pid_t closer);
bool file_sync(struct descriptor *file);
/* Frees it, also when what was left to store fails. */
bool file_release(struct descriptor *file);
/* The same when the mount ends first. It stores what a memory map wrote, but not half a copy. */
void file_abandon(void *descriptor);

/* `file` may be NULL. */
struct stat file_stat(struct inode *inode, const struct descriptor *file);
bool file_truncate(struct inode *inode, struct descriptor *file, uint64_t size);
bool file_set_attributes(struct inode *inode, const bsb_file_attributes *attributes);

/* xattr.c. A NULL value removes one. The list has a NUL after each name. */
bool xattr_get(struct inode *inode, const char *name, GString *value);
bool xattr_list(struct inode *inode, GString *names);
bool xattr_set(struct inode *inode, const char *name, const char *value, size_t size, int flags);
