/* Whole reads and writes. `what` names the file in an error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes past the end of the file read as zero. */
bool io_read(int fd, uint64_t offset, size_t size, void *bytes, const char *what);
bool io_write(int fd, uint64_t offset, size_t size, const void *bytes, const char *what);
bool io_resize(int fd, uint64_t size, const char *what);
bool io_sync(int fd, const char *what);
/* Makes the name `path` durable. */
bool io_sync_name(const char *path);

void io_cleanup(const int *fd);
#define FD_AUTO __attribute__((cleanup(io_cleanup)))
