/* The bytes of a network file as one handle sees them: the file, with some pages laid over it.
 * A writer's overlay is what it has changed so far. A reader's is a leftover journal. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "disk/superblock.h"

enum { PAGE_BYTES = 4096 };

struct page {
    uint64_t index;
    unsigned char *bytes; /* or NULL, and the page is in the side file */
    uint64_t side_offset;
};

struct range {
    uint64_t start, size;
};

struct ranges {
    struct range *items;
    size_t count;
};

bool ranges_add(void *owner, struct ranges *ranges, struct range range);

/* Fails if a writer may no longer touch the file, or the names beside it. */
typedef bool pager_guard(const void *user);

struct pager {
    int fd; /* owned only by a pager with a guard, and then it changes at each flush */
    const char *path;
    uint64_t size;    /* as HDF5 sees it */
    uint64_t old_end; /* all that the last commit needs lies below this */
    struct map *pages;
    int side_fd;
    uint64_t side_size;
    struct error failure; /* of the first write, or read by HDF5, that failed */

    struct superblock superblock; /* as it was found */
    bool watches; /* each read looks for a commit, as no lock is sure to keep all writers out */
    bool distrusts_cache;
    struct remote *remote; /* through which one reads that also watches, or NULL */

    pager_guard *guard;
    const void *guard_user;
    uint64_t length; /* of the file itself, as this writer has left it */
    bool checked;    /* the length, since pager_suspect_length */
    bool shared;     /* other ranks write past the old end too */

    /* Whole pages whose bytes the last commit does not need, and those that this one will not. */
    struct ranges vacant, freed;
    /* Whole pages that count as zeros unless they are held, and become so after the commit. */
    struct ranges erased;
    bool erases; /* pager_erase was called */
    bool wrote_vacant;
    bool leaves_room; /* the commit must leave the disk room for the journal of a removal */
};

/* `path` must outlive the pager. */
struct pager *pager_open(int fd, const char *path, uint64_t size);
/* The same for an HDF5 file that exists. */
struct pager *pager_load(int fd, const char *path, bool watches);
void pager_close(struct pager *pager);
/* In a forked child: it will never touch the file again. */
void pager_disown(struct pager *pager);

/* For a file system that is not coherent: each look at the superblock then goes to the server. */
bool pager_distrust_cache(struct pager *pager);
/* Has that node forget what it has cached, which may be of an earlier commit. */
void pager_drop_cache(const struct pager *pager);

/* Makes it a writer's, for a file that others may have open. */
bool pager_set_guard(struct pager *pager, pager_guard *guard, const void *user);
/* Asks the guard, if there is one. */
bool pager_may_write(const struct pager *pager);
/* Fails with BSB_EBUSY if the file is not as long as this writer has left it. */
bool pager_check_length(struct pager *pager);
/* Has the next write past the old end check it. */
void pager_suspect_length(struct pager *pager);
bool pager_resize(struct pager *pager, uint64_t length);
/* Hands what was written to the file's server, and learns whether it was refused. */
bool pager_flush(struct pager *pager);

/* Fails with BSB_EBUSY if the pager watches, and a commit has begun since it was loaded. */
bool pager_is_current(const struct pager *pager);

/* Thread-safe as long as nothing writes. */
bool pager_read(const struct pager *pager, uint64_t offset, size_t size, void *bytes);

/* Never reports a failure, which HDF5 would not survive. Ask pager_is_sound. */
void pager_write(struct pager *pager, uint64_t offset, size_t size, const void *bytes);
bool pager_is_sound(const struct pager *pager);

/* Writes that wait for others, since the page cache takes one large write at half the cost of many
 * small ones. No two overlap, none is empty, and their bytes must stay until they are written. */
struct gathered {
    struct write {
        uint64_t offset;
        size_t size;
        const void *bytes;
    } * writes;
    size_t count;
};

/* It fails as pager_is_sound does, and leaves the list empty. */
bool pager_write_gathered(struct pager *pager, struct gathered *gathered);

/* Bytes that the last commit does not need. They are overwritten at once, and never restored. */
bool pager_note_vacant(struct pager *pager, struct range range);
/* Bytes that this commit does not need. The disk gets them back once it is complete. */
bool pager_note_freed(struct pager *pager, struct range range);

/* Writes zeros, as pager_write would. But whole pages need no room in the journal, and may read as
 * before until the commit is complete. So nothing may need these bytes any more. */
bool pager_erase(struct pager *pager, struct range range);
/* Once all is written: leaves in `erased` only what is not held, and lies within the file. */
bool pager_settle_erased(struct pager *pager);

/* Lays a page of the side file over the file. */
bool pager_overlay(struct pager *pager, uint64_t index, uint64_t side_offset);
