/* Whatever waits or takes long asks here whether its caller still wants the answer. */
#pragma once

#include "base/failure.h"

#include <pthread.h>

typedef bool interruption_fn(void *user);

/* For this thread, until it is called again. NULL means that nothing interrupts. */
void interrupt_watch(interruption_fn *interrupted, void *user);

/* Fails with EINTR once the caller is interrupted. */
bool interrupt_check(void);

/* Fails as interrupt_check does. */
bool lock_interruptibly(pthread_rwlock_t *lock, bool exclusive);

/* Waits a moment before a failed call is made again. False once the time since `began_us` is up,
 * which leaves that failure, or if the caller is interrupted. */
bool pause_to_retry(int64_t began_us, unsigned timeout_ms);
