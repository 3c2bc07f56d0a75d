/* A second thread, for work that needs no HDF5. Its owner is never slower for it: what the helper
 * has not begun, the owner does itself. A thread that is bound to one core, as a rank mostly is,
 * gets no helper. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>

enum { WORKING_THREADS = 2, MAX_OFFERED_ITEMS = 128 };

/* `thread` is 0 for the owner and 1 for the helper, whose recorded errors are lost. */
typedef void helper_fn(void *user, unsigned thread, size_t item);

/* It begins as zeros. */
struct offer {
    helper_fn *run;
    void *user;
    _Atomic size_t unfinished;
};

/* It begins as zeros, and must then stay where it is. One thread at a time owns it. */
struct helper {
    bool tried, running;
    _Atomic bool stops;
    pthread_t thread;
    sem_t calls;
    struct offered {
        struct offer *offer;
        size_t item;
    } queue[MAX_OFFERED_ITEMS];
    _Atomic size_t offered, taken;
};

/* Queues `count` items. The owner finishes its offers in their order, and those that it has yet to
 * finish must fit the queue. */
void helper_offer(struct helper *helper, struct offer *offer, size_t count, helper_fn *run,
                  void *user);
/* Joins in, and returns when every item of this offer has run. */
void helper_finish(struct helper *helper, const struct offer *offer);
/* Ends the thread. Some items may never run. */
void helper_stop(struct helper *helper);
