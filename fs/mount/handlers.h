#pragma once

#include <fuse_lowlevel.h>

/* The session's user data is the struct mount. */
extern const struct fuse_lowlevel_ops mount_handlers;

/* Once the session has ended, every request that waits is interrupted. */
void handlers_watch(struct fuse_session *session);
