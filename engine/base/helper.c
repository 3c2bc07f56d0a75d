#include "base/helper.h"

#include "base/thread.h"
#include "base/util.h"

#include <sched.h>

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

static void take_items(struct helper *helper, unsigned thread)
{
    for (size_t item; (item = helper->next++) < helper->count;)
        helper->run(helper->user, thread, item);
}

static void *help(void *user)
{
    struct helper *helper = user;
    for (await(&helper->offers); helper->run; await(&helper->offers)) {
        take_items(helper, 1);
        sem_post(&helper->answers);
    }
    return NULL;
}

static bool start(struct helper *helper)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2)
        return false;
    sem_init(&helper->offers, 0, 0);
    sem_init(&helper->answers, 0, 0);
    if (!thread_start(&helper->thread, help, helper))
        return false;
    /* Left to itself, Linux often queues a new thread behind its maker. */
    CPU_CLR((size_t)sched_getcpu(), &cores);
    pthread_setaffinity_np(helper->thread, sizeof cores, &cores);
    return true;
}

void helper_offer(struct helper *helper, size_t count, helper_fn *run, void *user)
{
    helper_finish(helper);
    if (!helper->tried)
        helper->running = start(helper);
    helper->tried = helper->offered = true;
    helper->run = run;
    helper->user = user;
    helper->count = count;
    helper->next = 0;
    if (helper->running)
        sem_post(&helper->offers);
}

void helper_finish(struct helper *helper)
{
    if (!helper->offered)
        return;
    helper->offered = false;
    take_items(helper, 0);
    /* An offer that is still there is taken back. */
    if (helper->running && sem_trywait(&helper->offers) != 0)
        await(&helper->answers);
}

void helper_stop(struct helper *helper)
{
    helper_finish(helper);
    if (helper->running) {
        helper->run = NULL;
        sem_post(&helper->offers);
        pthread_join(helper->thread, NULL);
    }
    helper->tried = helper->running = false;
}
