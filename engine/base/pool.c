#include "base/pool.h"

#include "base/error.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Twice a huge page, so that one lies inside. */
enum { HUGE_BYTES = 4 << 20 };

struct block {
    alignas(max_align_t) struct block *children;
    struct block *next;
    struct block **link; /* the pointer that points here, or NULL for a root */
    size_t size;
};

static struct block *block_of(void *memory)
{
    return (struct block *)memory - 1;
}

static void detach(struct block *block)
{
    if (block->link)
        *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    block->link = NULL;
    block->next = NULL;
}

void *pool_move(void *owner, void *memory)
{
    if (!memory)
        return NULL;
    struct block *block = block_of(memory);
    detach(block);
    if (owner) {
        block->link = &block_of(owner)->children;
        block->next = *block->link;
        if (block->next)
            block->next->link = &block->next;
        *block->link = block;
    }
    return memory;
}

static struct block *allocate(struct block *old, size_t count, size_t size)
{
    size_t bytes;
    struct block *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX - sizeof *block)
        block = realloc(old, sizeof *block + bytes);
    if (block)
        block->size = bytes;
    else
        error_set(BSB_ENOMEM, "out of memory");
    return block;
}

void *pool_raw(void *owner, size_t count, size_t size)
{
    struct block *block = allocate(NULL, count, size);
    if (!block)
        return NULL;
    *block = (struct block){.size = block->size};
    return pool_move(owner, block + 1);
}

void *pool_huge(void *owner, size_t count, size_t size)
{
    char *memory = pool_raw(owner, count, size);
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (memory && count * size >= HUGE_BYTES)
        madvise(memory - before, before + count * size, MADV_HUGEPAGE);
    return memory;
}

void *pool_array(void *owner, size_t count, size_t size)
{
    void *memory = pool_raw(owner, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *pool_copy(void *owner, const void *items, size_t count, size_t size)
{
    void *memory = pool_raw(owner, count, size);
    return memory && count ? memcpy(memory, items, count * size) : memory;
}

char *pool_span(void *owner, const char *text, size_t length)
{
    char *copy = pool_array(owner, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *pool_text(void *owner, const char *text)
{
    return pool_span(owner, text, strlen(text));
}

bool pool_reserve(void *owner, void *pointer, size_t count, size_t size)
{
    void *memory;
    memcpy(&memory, pointer, sizeof memory);
    if (!memory) {
        memory = pool_raw(owner, count, size);
    } else if (block_of(memory)->size / size < count) {
        size_t doubled = 2 * (block_of(memory)->size / size);
        struct block *block = allocate(block_of(memory), count > doubled ? count : doubled, size);
        if (!block)
            return false;
        if (block->link)
            *block->link = block;
        if (block->next)
            block->next->link = &block->next;
        if (block->children)
            block->children->link = &block->children;
        memory = block + 1;
    }
    memcpy(pointer, &memory, sizeof memory);
    return memory != NULL;
}

static void free_tree(struct block *block)
{
    for (struct block *child = block->children, *next; child; child = next) {
        next = child->next;
        free_tree(child);
    }
    free(block);
}

void pool_free(void *memory)
{
    if (!memory)
        return;
    detach(block_of(memory));
    free_tree(block_of(memory));
}

void pool_cleanup(void *pointer)
{
    void *memory;
    memcpy(&memory, pointer, sizeof memory);
    pool_free(memory);
}

void bsb_free(void *result)
{
    pool_free(result);
}

static bool text_reserve(struct text *text, size_t more)
{
    text->failed =
        text->failed || !pool_reserve(text->owner, &text->bytes, text->length + more + 1, 1);
    return !text->failed;
}

void text_append(struct text *text, const char *bytes, size_t length)
{
    if (!text_reserve(text, length))
        return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
}

static void text_vformat(struct text *text, const char *format, va_list arguments)
{
    char brief[256];
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(brief, sizeof brief, format, arguments);
    if (length < sizeof brief)
        text_append(text, brief, length);
    else if (text_reserve(text, length))
        text->length += (size_t)vsnprintf(text->bytes + text->length, length + 1, format, again);
    va_end(again);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

char *text_finish(struct text *text)
{
    if (!text_reserve(text, 0)) {
        pool_free(text->bytes);
        return NULL;
    }
    text->bytes[text->length] = '\0';
    return text->bytes;
}

char *pool_format(void *owner, const char *format, ...)
{
    struct text text = {.owner = owner};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return text_finish(&text);
}
