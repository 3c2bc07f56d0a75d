/* A second thread, for work that needs no HDF5. Its owner is never slower for it: what the helper
 * has not begun, the owner does itself. A thread that is bound to one core, as a rank mostly is,
 * gets no helper. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>

enum { WORKING_THREADS = 2 };

/* `thread` is 0 for the owner and 1 for the helper, whose recorded errors are lost. */
typedef void helper_fn(void *user, unsigned thread, size_t item);

/* It begins as zeros, and must then stay where it is. One thread at a time owns it. */
struct helper {
    bool tried, running, offered;
    pthread_t thread;
    sem_t offers, answers;
    helper_fn *run;
    void *user;
    size_t count;
    _Atomic size_t next;
};

/* Finishes the last offer, and lets the helper begin on `count` items. */
void helper_offer(struct helper *helper, size_t count, helper_fn *run, void *user);
/* Joins in, and returns when every item has run. */
void helper_finish(struct helper *helper);
/* Also ends the thread. */
void helper_stop(struct helper *helper);
