/* The threads that take the kernel's requests and answer them. */
#pragma once

#include <stdbool.h>

struct fuse_session;

/* Returns at once. `ended` is called on another thread when the kernel has ended the session. */
bool workers_start(struct fuse_session *session, void (*ended)(void));
/* Ends the session, and waits for the requests that are being served. False if the connection had
 * failed. */
bool workers_stop(void);
