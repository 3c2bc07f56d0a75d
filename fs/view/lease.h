/* One read scope that many requests share, and that is let go often enough for writers. */
#pragma once

#include "base/failure.h"

struct lease;

/* Takes over the engine's timeout and cancel handler. A pinned lease is held until it is freed. */
struct lease *lease_new(bsb_engine *engine, unsigned timeout_ms, bool pinned);
void lease_free(struct lease *lease);

/* Opens the file and closes it again. It starts no thread, so the process can still fork. */
bool lease_try(struct lease *lease);

/* The handle is valid until lease_leave. Wait for nothing else in between. */
bsb_handle *lease_enter(struct lease *lease, bsb_state *state);
void lease_leave(struct lease *lease);

/* For a write of our own: lets go of the file and opens a write handle. Close it, then resume. */
bsb_handle *lease_suspend(struct lease *lease, bsb_state *state);
void lease_resume(struct lease *lease);

/* The network file's time when it was last held. */
int64_t lease_mtime_ns(struct lease *lease);
