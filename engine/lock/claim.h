/* The directory NETWORK-claim, which keeps writers apart however far their locks reach. */
#pragma once

#include "lock/wait.h"

/* A writer that has shown no life for this long counts as dead. */
enum { SILENCE_MS = 5000 };

struct claim;

/* Watches the claim on the network at `path` until its owner shows life, or counts as dead. */
bool claim_is_alive(const char *path);

/* Waits for the claim on the network at `path`, which is open as `fd`. `has_disk_lock` says that
 * the file is on a disk of this machine, and that the caller holds its exclusive lock. */
struct claim *claim_take(const char *path, int fd, bool has_disk_lock, struct wait *wait);

/* All that follow do nothing with NULL. */
void claim_release(struct claim *claim);

/* Shows life. Fails with BSB_EBUSY if another writer has taken the claim over. */
bool claim_renew(struct claim *claim);

/* Call this before other processes write under the claim. They may outlive this one. */
bool claim_share(struct claim *claim);

/* Whether it was taken over from a writer that died. */
bool claim_is_inherited(const struct claim *claim);
/* Whether that writer may only seem dead. Then nothing may be written to the file that it has open:
 * replace or remove the file, and call claim_fenced. */
bool claim_needs_fence(const struct claim *claim);
void claim_fenced(struct claim *claim);
