/* Operations on the names in a directory. An inode that comes back is a new reference. */
#pragma once

#include "mount/file.h"

/* What it gives depends on what the thread has reserved. */
enum { ANY_THREAD = -1 };
struct inode *name_lookup(pid_t thread, struct inode *directory, const char *name);

struct name {
    uint64_t number;
    unsigned type;
    char text[];
};

/* What the directory holds now, after "." and "..". */
enum { DOT_NAMES = 2 };
GPtrArray *names_list(struct inode *directory);

/* name_changes.c */
struct descriptor *name_create(pid_t thread, struct inode *directory, const char *name,
                               unsigned mode, int flags);
struct inode *name_make_directory(struct inode *directory, const char *name);
bool name_remove(pid_t thread, struct inode *directory, const char *name, bool is_directory);
bool name_rename(pid_t thread, struct inode *directory, const char *name,
                 struct inode *new_directory, const char *new_name, bool replace);
