/* 1. An inode is one version of a file. When another program changes the file, its name gets a new
 *    inode, and whoever has the old one open keeps that. So the kernel's caches are never wrong,
 *    and need no notification, which could deadlock.
 * 2. What this mount writes to a stored file changes its inode in place, as the kernel expects.
 * 3. The kernel also sets an inode's size at each truncation and write. What is written to a
 *    generated file is private, so its writer gets an inode that has no name.
 * 4. Locks are taken in this order: `folders`, an inode's, the lease, the mount's mutex.
 * 5. The kernel's lookups, open descriptors and an unstored name each hold a reference.
 * 6. A file's number follows from its path, so that it outlasts its inodes. A file that is renamed
 *    or removed takes its number along, and for as long as it lives the path has another.
 * 7. With lazy sizes, an inode can begin unsized: it shows 0, which the kernel must not keep, and
 *    is no version yet. It becomes the one that its first reader finds. */
#pragma once

#include "mount/mount.h"
#include "staging/staged.h"

#include <sys/stat.h>

/* Programs size their buffers by st_blksize. For a directory, the kernel then allocates as much for
 * every request. */
enum { BEST_READ_BYTES = 1 << 19, BEST_LIST_BYTES = 4096 };

/* Who makes a request. */
struct caller {
    pid_t thread;
    uint64_t owner; /* the same for all threads of a process; 0 in a write through the page cache */
};

struct inode {
    struct mount *mount;
    bool is_live; /* as a row is */
    bool is_writable;
    bool is_top;      /* a directory in the root */
    bool holds_files; /* it is files/, or a folder there */
    bool is_copy; /* that a replacing program makes, which has failed if it exits with this open */
    _Atomic pid_t maker;      /* of a directory, see name_awaited; of a scratch file, a process */
    _Atomic unsigned awaited; /* a bit for each of its rows */

    /* Under the mount's mutex. */
    uint64_t references;
    char *path;
    struct stat attributes;
    bool owns_number;         /* see rule 6 */
    _Atomic bool is_unsized;  /* see rule 7; showing any size ends that */
    _Atomic unsigned mappers; /* descriptors that are open for reading and writing */

    /* Under `lock`, but a directory's node changes only under the mount's `folders` too. */
    pthread_rwlock_t lock;
    struct node *node; /* NULL for a scratch or removed file, which is only its staged bytes */
    uint64_t version;
    unsigned opens;
    struct content *content;    /* while it is open */
    uint64_t cached_generation; /* at which the kernel may have cached pages */
    bool is_private;            /* see rule 3 */
    bool has_lent_name;         /* after a close that failed, the name shows what is stored */
    struct caller writer;       /* the latest */
    struct staged_write *staged;
};

void inodes_init(struct mount *mount);
void inodes_clear(struct mount *mount);

/* An unmount does not wait for the releases that are on their way, so the handles that are still
 * kept are abandoned. */
uint64_t handle_keep(struct mount *mount, void *handle, GDestroyNotify abandon);
void handle_forget(struct mount *mount, void *handle);
void handles_abandon(struct mount *mount);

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
/* The same, but one that is not the current one for its path does not become so. */
void inode_set_path(struct inode *inode, const char *path);
/* Retires one whose file has changed. The caller holds its lock. */
void inode_outdate(struct inode *inode);

bool inode_is_unstored(struct inode *inode);
void inode_set_unstored(struct inode *inode, bool unstored);
/* The names of those in a directory. */
GPtrArray *inodes_unstored_in(struct mount *mount, const char *directory);

/* References to all with this path or one below it, also to those that are not current. */
GPtrArray *inodes_below(struct mount *mount, const char *path);

/* What a thread's lookups of one path give, while it is on its way to write there. */
enum reservation { RESERVED_NOTHING, RESERVED_PRIVATE_INODE, RESERVED_ABSENCE };
void inodes_reserve(struct mount *mount, pid_t thread, const char *path, enum reservation what);
enum reservation inodes_reservation(struct mount *mount, pid_t thread, const char *path);

/* Which files a thread has opened for reading, as far as that has been noted. */
void inodes_note_read(struct mount *mount, pid_t thread, const char *path);
bool inodes_has_read(struct mount *mount, pid_t thread, const char *path);

/* The paths of the inodes that could have changed pages in a memory map. */
GPtrArray *inodes_mappable(struct mount *mount);

char *inode_path(struct inode *inode);
uint64_t inode_number_of(struct mount *mount, const char *path);

struct stat inode_stat(struct inode *inode);
void inode_show_content(struct inode *inode, const struct content *content);
/* Makes an unsized one this version. The caller holds its lock. */
void inode_settle(struct inode *inode, const struct content *content);
/* Also sets the time to now. */
void inode_show_size(struct inode *inode, uint64_t size);
void inode_show_attributes(struct inode *inode, const bsb_file_attributes *attributes);

static inline bool inode_is_generated(const struct inode *inode)
{
    return inode->node && node_is_generated(inode->node);
}

static inline bool inode_is_dirty(const struct inode *inode)
{
    return inode->staged && inode->staged->state != STAGED_CLEAN;
}

/* Holds an inode's lock to the end of the block. It is NULL if the wait was interrupted. */
struct inode *inode_lock(struct inode *inode, bool exclusive);
void inode_unlock(struct inode **held);
#define HELD __attribute__((cleanup(inode_unlock), unused)) struct inode *

/* Holds the mount's `folders` to the end of the block, if the directory needs that. */
bool folders_lock(struct inode *directory, bool exclusive, struct mount **held);
void folders_unlock(struct mount **held);
#define FOLDERS(name) __attribute__((cleanup(folders_unlock))) struct mount *(name) = NULL
