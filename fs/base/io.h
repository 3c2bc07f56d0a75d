/* Whole reads and writes on descriptors, and nameless files for what is not stored yet. */
#pragma once

#include "base/failure.h"

#include <unistd.h>

static inline void fd_cleanup(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void fd_close(int *fd)
{
    fd_cleanup(fd);
    *fd = -1;
}

#define FD_AUTO __attribute__((cleanup(fd_cleanup)))

/* As an offset: wherever the descriptor stands, which is all that a pipe has. */
#define IO_HERE UINT64_MAX

bool io_read(int fd, uint64_t offset, size_t size, void *bytes);
bool io_write(int fd, uint64_t offset, size_t size, const void *bytes);

/* Gets bytes in order, a piece at a time. */
typedef bool sink_fn(const char *bytes, size_t size, void *user);

/* Passes on a file from `offset` to its end. */
bool io_drain(int fd, uint64_t offset, sink_fn *sink, void *user);

/* A sink that writes to the descriptor that `fd` points to. */
bool io_sink(const char *bytes, size_t size, void *fd);

/* Returns -1 on failure. */
int io_stage(const char *directory);

/* For reading. Returns -1 on failure. */
int io_open(const char *path);

/* A path to the same file from any working folder. Links are followed only before a "..", which
 * leads to the parent of a link's target. */
char *path_absolute(const char *path);
