#include "lock/wait.h"

#include "base/error.h"
#include "base/util.h"

#include <sched.h>

int64_t wait_elapsed_ns(const struct wait *wait)
{
    return wait->started_ns ? clock_ns(CLOCK_MONOTONIC) - wait->started_ns : 0;
}

bool wait_go_on(struct wait *wait, const char *holder)
{
    wait->pauses++;
    if (!wait->started_ns)
        wait->started_ns = clock_ns(CLOCK_MONOTONIC);
    if (wait->cancel && wait->cancel(wait->user))
        return fail(BSB_EINTR, "interrupted while locked by %s", holder);
    if (wait->spent_ns + wait_elapsed_ns(wait) >= (int64_t)wait->timeout_ms * NS_PER_MS)
        return fail(BSB_EBUSY, "busy: still locked by %s after %u ms", holder, wait->timeout_ms);
    return true;
}

bool wait_pause(struct wait *wait, const char *holder)
{
    if (!wait_go_on(wait, holder))
        return false;
    nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    return true;
}

void back_off(int64_t waited_ns)
{
    if (waited_ns < NS_PER_MS / 2)
        sched_yield();
    else
        nanosleep(
            &(struct timespec){.tv_nsec = (long)min_u64((uint64_t)waited_ns / 128, NS_PER_MS)},
            NULL);
}
