/* A rank's connection to the lock server. Its threads may use it at once. */
#pragma once

#include "lock/lock_server.h"
#include "lock/wait.h"

/* Tries all the server's addresses at once. NULL if none answers within a few seconds. */
struct lock_client *lock_client_connect(const struct lock_invitation *invitation);
void lock_client_close(struct lock_client *client);

bool lock_client_take(struct lock_client *client, bool exclusive, struct wait *wait,
                      uint64_t *ticket);
void lock_client_release(struct lock_client *client, uint64_t ticket);
