/* Whole reads and writes. `what` names the file in an error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* Returns -1 with errno. It waits for a kernel lease, but not for a named pipe. */
int io_open_to_read(const char *path);

/* Bytes past the end of the file read as zero. */
bool io_read(int fd, uint64_t offset, size_t size, void *bytes, const char *what);
/* The same from the file's server, past this node's cache. The bytes lie within one page, and no
 * other thread may use the open file meanwhile. */
bool io_read_uncached(int fd, uint64_t offset, size_t size, void *bytes, const char *what);
bool io_write(int fd, uint64_t offset, size_t size, const void *bytes, const char *what);
/* The same for parts that follow each other in the file. It uses up `parts`. */
bool io_write_parts(int fd, uint64_t offset, struct iovec *parts, int count, const char *what);
bool io_resize(int fd, uint64_t size, const char *what);
/* Gives a range's blocks back to the disk, where the file system can. It then reads as zeros. */
bool io_punch(int fd, uint64_t offset, uint64_t size);
/* The same, or else it writes the zeros. */
bool io_erase(int fd, uint64_t offset, uint64_t size, const char *what);
/* Takes blocks for the first `size` bytes, where the file system can. The length stays. */
bool io_reserve(int fd, uint64_t size, const char *what);
bool io_sync(int fd, const char *what);
/* Makes the name `path` durable. */
bool io_sync_name(const char *path);
/* Closes a descriptor that was written to, and sets it to -1. NFS reports a full quota only here.
 */
bool io_close(int *fd, const char *what);
/* The same for one that is still needed: it gets another number. */
bool io_flush(int *fd, const char *what);

/* The real path with an ending, so that every symbolic link to a file leads to the same name. */
char *io_path_beside(void *owner, const char *path, const char *ending);
/* Gives `to` the owner and permissions of the file `from`, as far as we may, and never more.
 * Whoever may read the file may enter a directory. */
void io_copy_permissions(int from, int to, bool is_directory);

/* Whether the open file is still the one at `path`. It records no error. */
bool io_has_name(int fd, const char *path);

void io_cleanup(const int *fd);
#define FD_AUTO __attribute__((cleanup(io_cleanup)))
