/* Memory in trees: freeing a block frees every block that was allocated with it as the owner.
 * That is what lets one bsb_free release a whole result. A tree is not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* These record BSB_ENOMEM and return NULL on failure. A NULL owner starts a new tree. */
void *pool_array(void *owner, size_t count, size_t size); /* zeroed */
void *pool_raw(void *owner, size_t count, size_t size);   /* not zeroed */
void *pool_huge(void *owner, size_t count, size_t size);  /* the same, in huge pages if it may */
void *pool_copy(void *owner, const void *items, size_t count, size_t size);
char *pool_text(void *owner, const char *text);
char *pool_span(void *owner, const char *text, size_t length);
char *pool_format(void *owner, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define pool_new(owner, type) ((type *)pool_array(owner, 1, sizeof(type)))

/* Makes room for `count` items in the array that `pointer` points to, which may be NULL at first.
 * The array may move. Room grows by doubling. */
bool pool_reserve(void *owner, void *pointer, size_t count, size_t size);

/* Gives a block to another owner, or to none. Returns the block. */
void *pool_move(void *owner, void *block);
void pool_free(void *block);

void pool_cleanup(void *pointer);
#define POOL_AUTO __attribute__((cleanup(pool_cleanup)))

/* Text that grows. After a failure further appends do nothing, and text_finish returns NULL. */
struct text {
    void *owner;
    char *bytes;
    size_t length;
    bool failed;
};

void text_append(struct text *text, const char *bytes, size_t length);
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *text_finish(struct text *text);
