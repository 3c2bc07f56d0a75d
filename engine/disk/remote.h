/* Reading beside writers, on a file system whose cache is not trusted. */
#pragma once

#include "disk/superblock.h"

/* A pool block. `superblock` is the one that the file must keep, and has to outlive it. */
struct remote *remote_new(void *owner, int fd, const struct superblock *superblock);

/* Both are thread-safe, and fail with BSB_EBUSY if they find that a commit has begun. */
bool remote_is_current(struct remote *remote);
bool remote_read(struct remote *remote, uint64_t offset, size_t size, void *bytes);
