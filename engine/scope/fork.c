#include "scope/fork.h"

#include "h5/library.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, fork_hook) hooks = LIST_HEAD_INITIALIZER(hooks);
static unsigned generation;

void fork_defer(void)
{
    pthread_mutex_lock(&mutex);
}

void fork_allow(void)
{
    pthread_mutex_unlock(&mutex);
}

static void before_fork(void)
{
    h5_resume();
    fork_defer();
}

static void after_fork(void)
{
    fork_allow();
    h5_pause();
}

static void start_child(void)
{
    generation++;
    for (struct fork_hook *hook = LIST_FIRST(&hooks); hook; hook = LIST_NEXT(hook, link))
        hook->in_child(hook->object);
    after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, start_child);
}

void fork_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

void fork_hook_add(struct fork_hook *hook, void (*in_child)(void *object), void *object)
{
    fork_watch();
    *hook = (struct fork_hook){.in_child = in_child, .object = object};
    fork_defer();
    LIST_INSERT_HEAD(&hooks, hook, link);
    fork_allow();
}

void fork_hook_remove(struct fork_hook *hook)
{
    fork_defer();
    LIST_REMOVE(hook, link);
    fork_allow();
}

unsigned fork_generation(void)
{
    return generation;
}
