/* Operations on the names in a directory. The caller has called folders_lock, for a rename
 * exclusively. An inode that comes back is a new reference. */
#pragma once

#include "mount/file.h"

/* What it gives depends on what the thread has reserved. */
enum { ANY_THREAD = -1 };
struct inode *name_lookup(pid_t thread, struct inode *directory, const char *name);
/* cp -r takes a directory that it has made for empty, so it finds each file of a new morphology
 * absent until it has made that. Gives the name's bit of `awaited`, or 0. */
unsigned name_awaited(pid_t thread, const struct inode *directory, const char *name);

struct name {
    uint64_t number;
    unsigned type;
    char text[];
};

/* What the directory holds now, after "." and "..". */
enum { DOT_NAMES = 2 };
GPtrArray *names_list(struct inode *directory);

/* Fails with ENOTEMPTY if the directory has a file that is still being made, or is scratch. */
bool names_check_none_unstored(struct mount *mount, const char *directory);

/* name_changes.c */
struct descriptor *name_create(pid_t thread, struct inode *directory, const char *name,
                               unsigned mode, int flags);
struct inode *name_make_directory(pid_t thread, struct inode *directory, const char *name,
                                  unsigned mode);
bool name_remove(pid_t thread, struct inode *directory, const char *name, bool is_directory);
bool name_rename(pid_t thread, struct inode *directory, const char *name,
                 struct inode *new_directory, const char *new_name, bool replace);

/* folder_rename.c */
bool name_rename_folder(struct inode *folder, struct inode *new_directory, const char *new_name,
                        bool replace);
