/* A walk sends four requests for each directory, and a copy eight for each file, one right after
 * the other. To wake a thread for each, as libfuse's own loop does, takes longer than to answer.
 *
 * 1. At most one worker listens. It serves the request that it gets, and then listens again.
 * 2. It stays awake for a moment after each, unless the processor has other work.
 * 3. Another is called if a further request is there already, or if nobody has listened for a whole
 * tick. So a request that waits holds up the others for two ticks at most. */
#include "mount/workers.h"

#include "base/failure.h"
#include "mount/handlers.h"
#include "view/content.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

/* Requests that wait for a writer each take a worker, and one must be left to hear an interrupt. */
enum { MAX_WORKERS = 256 };
enum { LINGER_US = 100, TICK_US = 1000 };

static struct {
    struct fuse_session *session;
    void (*ended)(void);
    int stop_fd;
    pthread_mutex_t mutex;
    pthread_cond_t called, stirred;
    pthread_t timekeeper, threads[MAX_WORKERS];
    unsigned count, idle;
    uint64_t requests;
    bool is_listened_to, is_calling, is_quiet, has_ended;
    int error;
} crew = {.mutex = PTHREAD_MUTEX_INITIALIZER, .called = PTHREAD_COND_INITIALIZER};

/* The length of the request, 0 at the end of the session, or a negative errno. */
static int receive(struct fuse_buf *request, bool lingers)
{
    struct pollfd awaited[] = {{fuse_session_fd(crew.session), .events = POLLIN},
                               {crew.stop_fd, .events = POLLIN}};
    for (int64_t until_us = lingers ? g_get_monotonic_time() + LINGER_US : 0;;) {
        int result = fuse_session_receive_buf(crew.session, request);
        if (result != -EAGAIN && result != -EINTR)
            return result;
        if (g_get_monotonic_time() < until_us)
            sched_yield();
        else
            poll(awaited, G_N_ELEMENTS(awaited), -1);
    }
}

static void end(int error)
{
    crew.error = crew.error ? crew.error : error;
    crew.has_ended = true;
    fuse_session_exit(crew.session);
    eventfd_write(crew.stop_fd, 1);
    pthread_cond_broadcast(&crew.called);
    pthread_cond_signal(&crew.stirred);
}

static void *work(void *unused);

/* If no thread can be had, the next tick tries again. */
static void call_another(void)
{
    if (crew.is_listened_to || crew.is_calling || crew.has_ended)
        return;
    if (crew.idle)
        pthread_cond_signal(&crew.called);
    else if (crew.count < MAX_WORKERS &&
             !pthread_create(&crew.threads[crew.count], NULL, work, NULL))
        crew.count++;
    else
        return;
    crew.is_calling = true;
}

static void await_call(void)
{
    crew.idle++;
    while (!crew.is_calling && !crew.has_ended)
        pthread_cond_wait(&crew.called, &crew.mutex);
    crew.idle--;
    crew.is_calling = false;
}

static void *work(void *unused)
{
    struct fuse_buf request = {0};
    pthread_mutex_lock(&crew.mutex);
    crew.is_calling = false;
    for (bool has_served = false; !crew.has_ended;) {
        if (crew.is_listened_to) {
            await_call();
            has_served = false;
            continue;
        }
        /* libfuse does that when it cannot agree with the kernel, and has said why. */
        if (fuse_session_exited(crew.session)) {
            end(EPROTO);
            break;
        }
        crew.is_listened_to = true;
        pthread_mutex_unlock(&crew.mutex);
        int result = receive(&request, has_served);
        bool more =
            poll(&(struct pollfd){fuse_session_fd(crew.session), .events = POLLIN}, 1, 0) > 0;
        pthread_mutex_lock(&crew.mutex);
        if (result <= 0) {
            end(-result);
            break;
        }
        crew.is_listened_to = false;
        crew.requests++;
        if (more)
            call_another();
        if (crew.is_quiet)
            pthread_cond_signal(&crew.stirred);
        crew.is_quiet = false;
        pthread_mutex_unlock(&crew.mutex);
        fuse_session_process_buf(crew.session, &request);
        has_served = true;
        pthread_mutex_lock(&crew.mutex);
    }
    pthread_mutex_unlock(&crew.mutex);
    free(request.mem);
    return NULL;
}

static void *keep_time(void *unused)
{
    pthread_mutex_lock(&crew.mutex);
    while (!crew.has_ended) {
        uint64_t requests = crew.requests;
        struct timespec tick = timespec_of((g_get_monotonic_time() + TICK_US) * 1000);
        pthread_cond_timedwait(&crew.stirred, &crew.mutex, &tick);
        if (crew.requests != requests)
            continue;
        call_another();
        for (crew.is_quiet = crew.is_listened_to; crew.is_quiet && !crew.has_ended;)
            pthread_cond_wait(&crew.stirred, &crew.mutex);
    }
    pthread_mutex_unlock(&crew.mutex);
    crew.ended();
    return NULL;
}

bool workers_start(struct fuse_session *session, void (*ended)(void))
{
    int device = fuse_session_fd(session);
    crew.session = session;
    crew.ended = ended;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&crew.stirred, &monotonic);
    if ((crew.stop_fd = eventfd(0, EFD_CLOEXEC)) < 0 ||
        fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK) != 0 ||
        (errno = pthread_create(&crew.timekeeper, NULL, keep_time, NULL)))
        return fail_errno("cannot start to serve");
    pthread_mutex_lock(&crew.mutex);
    call_another();
    pthread_mutex_unlock(&crew.mutex);
    return true;
}

bool workers_stop(void)
{
    pthread_mutex_lock(&crew.mutex);
    end(0);
    pthread_mutex_unlock(&crew.mutex);
    pthread_join(crew.timekeeper, NULL);
    for (unsigned i = 0; i < crew.count; i++)
        pthread_join(crew.threads[i], NULL);
    close(crew.stop_fd);
    return !crew.error ||
           fail(crew.error, "the connection to the kernel failed: %s", g_strerror(crew.error));
}
