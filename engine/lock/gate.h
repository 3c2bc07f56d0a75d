/* A reader/writer lock for threads. Unlike pthread's, it serves in order of arrival, so nobody
 * starves, and one thread may leave where another entered. It is not recursive. */
#pragma once

#include "lock/wait.h"

#include <pthread.h>
#include <sys/queue.h>

struct gate {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    unsigned readers;
    bool writer;
    TAILQ_HEAD(, gate_waiter) queue;
};

/* The gate must stay where it is from here on. */
void gate_init(struct gate *gate);
void gate_destroy(struct gate *gate);

/* With `wait == NULL` it waits without limit and cannot fail. */
bool gate_enter(struct gate *gate, bool exclusive, struct wait *wait);
void gate_leave(struct gate *gate);
bool gate_has_queue(struct gate *gate);
