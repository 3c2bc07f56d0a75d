/* Takes a header apart into its messages. */
#pragma once

#include "header/format.h"

#include <string.h>

/* Bytes that are yet to be decoded. Taking too many fails, and gives zeros. */
struct cursor {
    const unsigned char *at;
    size_t left;
    bool failed;
};

static inline struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left)
        return *cursor = (struct cursor){.failed = true};
    struct cursor part = {cursor->at, size, false};
    cursor->at += size;
    cursor->left -= size;
    return part;
}

static inline uint64_t take(struct cursor *cursor, size_t size)
{
    struct cursor part = take_bytes(cursor, size);
    uint64_t number = 0;
    if (part.left)
        memcpy(&number, part.at, size);
    return number;
}

static inline bool take_these(struct cursor *cursor, const char *expected, size_t size)
{
    bool found = cursor->left >= size && memcmp(cursor->at, expected, size) == 0;
    if (found)
        take_bytes(cursor, size);
    return found;
}

static inline bool cursor_equals(struct cursor cursor, const char *bytes, size_t size)
{
    return cursor.left == size && memcmp(cursor.at, bytes, size) == 0;
}

#define TAKE_THESE(cursor, literal) take_these(cursor, literal, sizeof(literal) - 1)

struct cursor cursor_load(struct file_space space, uint64_t address, size_t size,
                          unsigned char *bytes);

enum { MAX_MESSAGES = 80, MAX_BLOCKS = 72, MAX_HEADER_BYTES = 16 << 10 };

struct header {
    size_t size;              /* in the file, with its continuations */
    size_t head_bytes;        /* before its first message */
    uint64_t attribute_limit; /* past which they would go to a heap */
    size_t block_count;
    struct range blocks[MAX_BLOCKS];
    size_t count;
    struct message {
        enum message_kind kind;
        struct cursor body;
    } messages[MAX_MESSAGES]; /* less those that are empty or lead to a continuation */
    unsigned char bytes[MAX_HEADER_BYTES];
};

/* False if it is damaged, has no checksum, or has anything unusual such as a shared message. */
bool header_decode(struct file_space space, uint64_t address, struct header *header);

/* Whether an info message says that the links or attributes lie in the header, not in a heap. */
bool info_has_no_heap(struct cursor info);
