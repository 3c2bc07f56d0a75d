#include "base/helper.h"

#include "base/thread.h"
#include "base/util.h"

#include <sched.h>
#include <stdatomic.h>

/* Waking a core that has gone to sleep can take longer than an offer's work, so stay up a while. */
enum { LINGER_NS = 2 * NS_PER_MS };

static void await(sem_t *signal)
{
    for (int64_t until = clock_ns(CLOCK_MONOTONIC) + LINGER_NS; clock_ns(CLOCK_MONOTONIC) < until;
         sched_yield())
        if (sem_trywait(signal) == 0)
            return;
    while (sem_wait(signal) != 0)
        continue;
}

/* False if none is queued. */
static bool run_an_item(struct helper *helper, unsigned thread)
{
    for (size_t turn = helper->taken; turn < helper->offered;) {
        if (!atomic_compare_exchange_weak(&helper->taken, &turn, turn + 1))
            continue;
        struct offered next = helper->queue[turn % MAX_OFFERED_ITEMS];
        next.offer->run(next.offer->user, thread, next.item);
        next.offer->unfinished--;
        return true;
    }
    return false;
}

static void *help(void *user)
{
    struct helper *helper = user;
    while (!helper->stops)
        if (!run_an_item(helper, 1))
            await(&helper->calls);
    return NULL;
}

static bool start(struct helper *helper)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2)
        return false;
    sem_init(&helper->calls, 0, 0);
    if (!thread_start(&helper->thread, help, helper))
        return false;
    /* Left to itself, Linux often queues a new thread behind its maker. */
    CPU_CLR((size_t)sched_getcpu(), &cores);
    pthread_setaffinity_np(helper->thread, sizeof cores, &cores);
    return true;
}

void helper_offer(struct helper *helper, struct offer *offer, size_t count, helper_fn *run,
                  void *user)
{
    if (!helper->tried)
        helper->running = start(helper);
    helper->tried = true;
    offer->run = run;
    offer->user = user;
    offer->unfinished = count;
    for (size_t item = 0; item < count; item++)
        helper->queue[(helper->offered + item) % MAX_OFFERED_ITEMS] = (struct offered){offer, item};
    helper->offered += count;
    if (helper->running)
        sem_post(&helper->calls);
}

void helper_finish(struct helper *helper, const struct offer *offer)
{
    while (offer->unfinished)
        if (!run_an_item(helper, 0))
            sched_yield();
}

void helper_stop(struct helper *helper)
{
    if (!helper->running)
        return;
    helper->stops = true;
    sem_post(&helper->calls);
    pthread_join(helper->thread, NULL);
}
