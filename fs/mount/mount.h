/* The view as a FUSE file system. Only handlers.c and daemon.c know libfuse. */
#pragma once

#include "view/view.h"

#include <sys/stat.h>

struct inode;

struct mount {
    struct view *view;
    char *directory; /* absolute */
    bool writable, direct_io, lazy_sizes, allow_other;
    unsigned timeout_ms;
    unsigned max_read;     /* libfuse wants it twice: as an option, and from the first handler */
    struct cache *written; /* by path, the size of what was lately written to a generated file */
    /* Shared by whoever uses the node of a folder in files/, and exclusive for a rename there. */
    pthread_rwlock_t folders;
    pthread_mutex_t mutex; /* for what follows; nothing is waited for under it */
    GHashTable *inodes;    /* every one */
    GHashTable *by_path;   /* the current one for each name */
    GHashTable *unstored;  /* those with a name that the network lacks */
    GHashTable *handles;   /* what the kernel has open, each with the function that abandons it */
    GHashTable *reserved;  /* by thread, the path that it is about to write */
    GHashTable *read;      /* by thread of a replacing program, the paths that it has read */
    GHashTable *emptied;   /* by path; see emptied.h */
    GHashTable *taken;     /* inode numbers that files have taken away from their names */
    struct stat network;   /* when it was last seen */
    struct inode *root;
};

struct mount_options {
    const char *network; /* absolute */
    bsb_names fuse_options;
    bool foreground;
};

/* Fails with ENOPROTOOPT if libfuse refuses an option. Mounts, and serves until it is unmounted or
 * signalled. Unless in the foreground, the calling process exits with 0 once the directory can be
 * used. */
bool mount_run(struct mount *mount, const struct mount_options *options);
