#include "lock/gate.h"

#include "base/thread.h"
#include "base/util.h"

struct gate_waiter {
    TAILQ_ENTRY(gate_waiter) link;
};

void gate_init(struct gate *gate)
{
    *gate = (struct gate){.mutex = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&gate->queue);
    condition_init(&gate->changed);
}

void gate_destroy(struct gate *gate)
{
    pthread_mutex_destroy(&gate->mutex);
    pthread_cond_destroy(&gate->changed);
}

static bool await_change(struct gate *gate, struct wait *wait)
{
    if (!wait) {
        pthread_cond_wait(&gate->changed, &gate->mutex);
        return true;
    }
    int64_t until = clock_ns(CLOCK_MONOTONIC) + NS_PER_MS;
    pthread_cond_timedwait(&gate->changed, &gate->mutex,
                           &(struct timespec){until / NS_PER_S, until % NS_PER_S});
    /* The cancel handler is the program's code, so it runs without our mutex. */
    pthread_mutex_unlock(&gate->mutex);
    bool go_on = wait_go_on(wait, "another thread");
    pthread_mutex_lock(&gate->mutex);
    return go_on;
}

bool gate_enter(struct gate *gate, bool exclusive, struct wait *wait)
{
    struct gate_waiter self;
    bool ok = true;
    pthread_mutex_lock(&gate->mutex);
    TAILQ_INSERT_TAIL(&gate->queue, &self, link);
    while (ok &&
           (TAILQ_FIRST(&gate->queue) != &self || gate->writer || (exclusive && gate->readers)))
        ok = await_change(gate, wait);
    TAILQ_REMOVE(&gate->queue, &self, link);
    if (ok && exclusive)
        gate->writer = true;
    else if (ok)
        gate->readers++;
    if (!TAILQ_EMPTY(&gate->queue))
        pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->mutex);
    return ok;
}

void gate_leave(struct gate *gate)
{
    pthread_mutex_lock(&gate->mutex);
    if (gate->writer)
        gate->writer = false;
    else
        gate->readers--;
    if (!TAILQ_EMPTY(&gate->queue))
        pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->mutex);
}

bool gate_has_queue(struct gate *gate)
{
    pthread_mutex_lock(&gate->mutex);
    bool queued = !TAILQ_EMPTY(&gate->queue);
    pthread_mutex_unlock(&gate->mutex);
    return queued;
}
