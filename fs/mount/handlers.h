#pragma once

#include <fuse_lowlevel.h>

struct mount;

/* The session's user data is the struct mount. */
extern const struct fuse_lowlevel_ops mount_handlers;

/* Once the session has ended, every request that waits is interrupted. */
void handlers_watch(struct fuse_session *session);

/* libfuse wants to be told this twice: as an option, and by the first handler. */
unsigned handlers_max_read(const struct mount *mount);
