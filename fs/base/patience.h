/* Whatever waits or takes long asks here whether its caller still wants the answer. */
#pragma once

#include "base/failure.h"

#include <pthread.h>

typedef bool interruption_fn(void *user);

/* For this thread, until it is called again. NULL means that nothing interrupts. */
void patience_watch(interruption_fn *interrupted, void *user);

/* Fails with EINTR once the caller is interrupted. */
bool patience_holds(void);

/* Fails as patience_holds does. */
bool lock_patiently(pthread_rwlock_t *lock, bool exclusive);
