/* One long pass on several cores. */
#pragma once

#include "base/memory.h"

enum { MAX_THREADS = 4 };

/* How many threads are worth starting for so many tasks: one at least. */
unsigned threads_for(uint64_t tasks);

/* `thread` is 0 for the caller's own. It should stop soon once `*failed` is set. */
typedef bool work_fn(void *user, unsigned thread, const _Atomic bool *failed);

/* Fails as the first to fail did. Some threads may not start, so they must share out the work. */
bool threads_run(unsigned threads, work_fn *work, void *user);
