/* Work that HDF5 may not survive, done in a child process. The child leaves what it has found in
 * memory that it shares with its parent, at the same address, so pointers into that stay valid. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena;

typedef bool arena_work(struct arena *arena, void *user);

/* Runs `work` in a child, which has no descriptor but `fd`. Fails as that did, or with BSB_ECORRUPT
 * if it crashed or looped. Its time and memory are limited, by more for a larger file. */
struct arena *arena_fill(int fd, uint64_t file_bytes, arena_work *work, void *user);
/* The first block that the work took. */
void *arena_root(struct arena *arena);
/* Takes that block. */
void arena_free(void *root);

/* For the work. Blocks are zeroed. */
void *arena_array(struct arena *arena, uint64_t count, size_t size);
char *arena_text(struct arena *arena, const char *text);
/* Says that the work goes on, and so is no loop. */
void arena_step(const struct arena *arena);
