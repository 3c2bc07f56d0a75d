/* Bytes that are being written, staged outside the network file. */
#pragma once

#include "view/content.h"

struct draft {
    int fd;
    uint64_t size;
    /* The bytes below this are still those of the content that it began with. They are copied only
     * when they are written or truncated, so an append costs no copy. */
    uint64_t borrowed;
    struct content *base;
    bool only_appended; /* so what is new can go after whatever is stored by then */
};

/* `base` is sized, or NULL for an empty draft. */
struct draft *draft_new(struct view *view, struct content *base);
void draft_free(struct draft *draft);

/* Copies what is borrowed. */
bool draft_fill(struct draft *draft);

bool draft_read(const struct draft *draft, uint64_t offset, size_t size, char *bytes);
bool draft_write(struct draft *draft, uint64_t offset, size_t size, const char *bytes);
bool draft_truncate(struct draft *draft, uint64_t size);
