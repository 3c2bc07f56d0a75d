/* 1. An inode is one version of a file. When another program changes the file, its name gets a new
 *    inode, and whoever has the old one open keeps that. So the kernel's caches are never wrong,
 *    and need no notification, which could deadlock.
 * 2. What this mount writes to a stored file changes its inode in place, as the kernel expects.
 * 3. The kernel also sets an inode's size at each truncation and write. What is written to a
 *    generated file is private, so its writer gets an inode that has no name.
 * 4. Locks are taken in this order: an inode's, the lease, the mount's mutex.
 * 5. The kernel's lookups, open descriptors and an unstored name each hold a reference. */
#pragma once

#include "edit/legacy.h"
#include "mount/draft.h"
#include "mount/mount.h"

#include <sys/stat.h>

/* Programs size their buffers by st_blksize. For a directory, the kernel then allocates as much for
 * every request. */
enum { BEST_READ_BYTES = 1 << 19, BEST_LIST_BYTES = 4096 };

struct inode {
    struct mount *mount;
    bool is_live;    /* as a row is */
    bool is_private; /* see rule 3 */

    /* Under the mount's mutex. */
    uint64_t references;
    char *path;
    struct stat attributes;

    /* Under `lock`, but a directory's node never changes. */
    pthread_rwlock_t lock;
    struct node *node; /* NULL for a temporary or removed file, which is only its draft */
    uint64_t version;
    unsigned opens;
    struct content *content;    /* while it is open */
    uint64_t cached_generation; /* at which the kernel may have cached pages */

    /* For a stored or temporary file, under `lock` too. */
    struct draft *draft;
    bool dirty; /* the draft is not stored */
    bool has_new_data;
    int refusal;      /* the errno of a write that failed */
    bool must_be_new; /* it was made with O_EXCL */
    bool is_original; /* the draft owes nothing to what was stored */
    struct legacy *legacy;
    bsb_file_attributes pending; /* owns its texts */
};

void inodes_init(struct mount *mount);
void inodes_clear(struct mount *mount);

/* An unmount does not wait for the releases that are on their way, so inodes_clear abandons the
 * handles that are still kept. */
uint64_t handle_keep(struct mount *mount, void *handle, GDestroyNotify abandon);
void handle_forget(struct mount *mount, void *handle);

/* These return a reference. A new inode has no name yet. */
struct inode *inode_new(struct mount *mount, const char *path, struct node *node, unsigned mode);
struct inode *inode_find(struct mount *mount, const char *path);
struct inode *inode_ref(struct inode *inode);
void inode_forget(struct inode *inode, uint64_t references);
void inode_unref(struct inode *inode);

typedef struct inode Inode;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inode, inode_unref)

/* Makes it the current one for its path, unless that is no longer `expected`. */
bool inode_publish(struct inode *inode, const struct inode *expected);
bool inode_is_current(struct inode *inode, const char *path);
/* `removed` says that it is gone, and not just outdated. */
void inode_retire(struct inode *inode, bool removed);
void inode_move(struct inode *inode, const char *path);

bool inode_is_unstored(struct inode *inode);
void inode_set_unstored(struct inode *inode, bool unstored);
/* The names of those in a directory. */
GPtrArray *inodes_unstored_in(struct mount *mount, const char *directory);

/* Whether a thread's lookups of this path are to give private inodes. NULL ends that. */
void inodes_reserve(struct mount *mount, pid_t thread, const char *path);
bool inodes_are_reserved(struct mount *mount, pid_t thread, const char *path);

char *inode_path(struct inode *inode);
uint64_t inode_number_of(struct mount *mount, const char *path);

struct stat inode_stat(struct inode *inode);
void inode_show_content(struct inode *inode, const struct content *content);
/* Also sets the time to now. */
void inode_show_size(struct inode *inode, uint64_t size);
void inode_show_attributes(struct inode *inode, const bsb_file_attributes *attributes);

void inode_drop_draft(struct inode *inode);
void inode_drop_pending(struct inode *inode);

static inline bool inode_is_generated(const struct inode *inode)
{
    return inode->node && node_role(inode->node) != ROLE_STORED_FILE;
}

/* Holds an inode's lock to the end of the block. It is NULL if the wait was interrupted. */
struct inode *inode_lock(struct inode *inode, bool exclusive);
void inode_unlock(struct inode **held);
#define HELD __attribute__((cleanup(inode_unlock), unused)) struct inode *
