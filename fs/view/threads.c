#include "view/threads.h"

#include <stdatomic.h>

struct team {
    work_fn *work;
    void *user;
    _Atomic unsigned helpers;
    _Atomic bool failed;
    struct failure failure;
};

unsigned threads_for(uint64_t tasks)
{
    return (unsigned)CLAMP(MIN(tasks, g_get_num_processors()), 1, MAX_THREADS);
}

static void take_part(struct team *team, unsigned thread)
{
    if (!team->work(team->user, thread, &team->failed) && !atomic_exchange(&team->failed, true))
        team->failure = *failure_current();
}

static void *help(void *user)
{
    struct team *team = user;
    take_part(team, ++team->helpers);
    return NULL;
}

bool threads_run(unsigned threads, work_fn *work, void *user)
{
    struct team team = {work, .user = user};
    GThread *helpers[MAX_THREADS] = {0};
    for (unsigned i = 1; i < threads; i++)
        helpers[i] = g_thread_try_new("pass", help, &team, NULL);
    take_part(&team, 0);
    for (unsigned i = 1; i < threads; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
    if (team.failed)
        *failure_current() = team.failure;
    return !team.failed;
}
