/* The bytes of a network file as one handle sees them: the file, with some pages laid over it.
 * A writer's overlay is what it has changed so far. A reader's is a leftover journal. */
#pragma once

#include "base/error.h"
#include "base/map.h"

enum { PAGE_BYTES = 4096 };

struct page {
    uint64_t index;
    unsigned char *bytes; /* or NULL, and the page is in the side file */
    uint64_t side_offset;
};

struct pager {
    int fd; /* not owned */
    const char *path;
    uint64_t size;    /* as HDF5 sees it */
    uint64_t old_end; /* all that the last commit needs lies below this */
    struct map *pages;
    int side_fd;
    uint64_t side_size;
    struct error failure; /* of the first write, or read by HDF5, that failed */
};

/* `path` must outlive the pager. */
struct pager *pager_open(int fd, const char *path, uint64_t size);
void pager_close(struct pager *pager);

/* Thread-safe as long as nothing writes. */
bool pager_read(const struct pager *pager, uint64_t offset, size_t size, void *bytes);

/* Never reports a failure, which HDF5 would not survive. Ask pager_is_sound. */
void pager_write(struct pager *pager, uint64_t offset, size_t size, const void *bytes);
bool pager_is_sound(const struct pager *pager);

/* Lays a page of the side file over the file. */
bool pager_overlay(struct pager *pager, uint64_t index, uint64_t side_offset);
