#include "base/interrupt.h"

enum { POLL_US = 20000, RETRY_US = 1000 };

static _Thread_local interruption_fn *watched;
static _Thread_local void *watched_user;

void interrupt_watch(interruption_fn *interrupted, void *user)
{
    watched = interrupted;
    watched_user = user;
}

bool interrupt_check(void)
{
    return !watched || !watched(watched_user) || fail(EINTR, "interrupted");
}

bool lock_interruptibly(pthread_rwlock_t *lock, bool exclusive)
{
    do {
        int64_t until_us = g_get_real_time() + POLL_US;
        struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
        if ((exclusive ? pthread_rwlock_timedwrlock : pthread_rwlock_timedrdlock)(lock, &until) ==
            0)
            return true;
    } while (interrupt_check());
    return false;
}

bool pause_to_retry(int64_t began_us, unsigned timeout_ms)
{
    if ((g_get_monotonic_time() - began_us) / 1000 >= timeout_ms)
        return false;
    g_usleep(RETRY_US);
    return interrupt_check();
}
