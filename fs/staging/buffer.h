/* Bytes that are being written, staged outside the network file. */
#pragma once

#include "view/content.h"

struct buffer {
    int fd;
    uint64_t size;
    /* The bytes below this are still those of the content that it began with. They are copied only
     * when they are written or truncated, so an append costs no copy. */
    uint64_t borrowed;
    struct content *base;
    bool only_appended; /* so what is new can go after whatever is stored by then */
};

/* `base` is sized, or NULL for an empty buffer. */
struct buffer *buffer_new(struct view *view, struct content *base);
void buffer_free(struct buffer *buffer);

/* For a buffer that was only appended to, once `base` has all of it. */
void buffer_borrow(struct buffer *buffer, struct content *base);

/* Copies what is borrowed. */
bool buffer_fill(struct buffer *buffer);

bool buffer_read(const struct buffer *buffer, uint64_t offset, size_t size, char *bytes);
bool buffer_write(struct buffer *buffer, uint64_t offset, size_t size, const char *bytes);
bool buffer_truncate(struct buffer *buffer, uint64_t size);
