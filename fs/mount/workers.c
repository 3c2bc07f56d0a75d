/* libfuse's own loop, on a thread apart from the one that waits for signals. */
#include "mount/workers.h"

#include "base/failure.h"
#include "mount/handlers.h"

#include <pthread.h>
#include <signal.h>

/* Requests that wait for a writer each take a worker, and one must be left to hear an interrupt. */
enum { MAX_WORKERS = 256, IDLE_WORKERS = 16 };
enum { WAKE_SIGNAL = SIGUSR2, WAKE_US = 1000 };

static struct {
    struct fuse_session *session;
    void (*ended)(void);
    pthread_t thread;
    int result;
} loop;

static void *run_loop(void *unused)
{
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 12)
    struct fuse_loop_config *config = fuse_loop_cfg_create();
    fuse_loop_cfg_set_max_threads(config, MAX_WORKERS);
    fuse_loop_cfg_set_idle_threads(config, IDLE_WORKERS);
    loop.result = fuse_session_loop_mt(loop.session, config);
    fuse_loop_cfg_destroy(config);
#else
    loop.result = fuse_session_loop_mt(loop.session, &(struct fuse_loop_config){0, IDLE_WORKERS});
#endif
    /* The loop clears this as it returns. */
    fuse_session_exit(loop.session);
    loop.ended();
    return NULL;
}

static void on_wake(int number)
{
}

bool workers_start(struct fuse_session *session, void (*ended)(void))
{
    loop.session = session;
    loop.ended = ended;
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = on_wake}, NULL);
    return !(errno = pthread_create(&loop.thread, NULL, run_loop, NULL)) ||
           fail_errno("cannot start to serve");
}

/* The loop sees that the session has ended only when a signal breaks its wait. */
bool workers_stop(void)
{
    fuse_session_exit(loop.session);
    while (pthread_tryjoin_np(loop.thread, NULL) == EBUSY) {
        pthread_kill(loop.thread, WAKE_SIGNAL);
        g_usleep(WAKE_US);
    }
    return loop.result >= 0 ||
           fail(-loop.result, "the connection to the kernel failed: %s", g_strerror(-loop.result));
}
