/* One read scope that many calls share, and that is let go often enough for writers.
 *
 * 1. The handle closes only while nobody is inside. Once its term is over, nobody gets in.
 * 2. A term that ran out is followed by a pause, in which a writer that polls gets its turn.
 * 3. A Python writer cannot announce itself, so a file that has just changed gets short terms and
 *    long pauses.
 * 4. A term also ends when a writer announces itself, or when the path leads to another file.
 * 5. One thread opens the file while the others wait. Each has its own deadline, and its clock
 *    runs only while the file is being opened, as the timeout is for other programs. A
 *    waiter that comes to open the file itself keeps its clock. */
#include "scope/lease.h"

#include "base/pool.h"
#include "base/thread.h"
#include "base/util.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MS ((int64_t)NS_PER_MS)

struct pace {
    int64_t term_ns, idle_ns;
    int64_t pause_factor; /* times as long as the file was held */
};

static const struct pace quiet = {250 * MS, 50 * MS, 0};
static const struct pace busy = {20 * MS, 3 * MS, 8};

#define MIN_PAUSE_NS (5 * MS)
#define MAX_PAUSE_NS (700 * MS)
#define POLL_NS (2 * MS)
/* An open can be slow with no lock in the way, which those who wait for it must outlast. */
#define SLOW_OPEN_NS (500 * MS)
/* How long the file counts as busy after a change. */
#define BUSY_NS (1000 * MS)
/* BSB starts afresh by removing the file and building it again, which takes a moment. */
#define GRACE_NS (1000 * MS)

struct bsb_lease {
    bsb_engine *engine;
    const struct span *parent;
    pthread_mutex_t mutex;
    pthread_cond_t changed, opened;
    pthread_t watcher;
    bool needs_watcher, has_watcher, watcher_sleeps;
    bsb_handle *handle;
    bsb_state state;
    struct statx file; /* that the handle has open */
    const struct pace *pace;
    unsigned users;
    bool opening, writing, wanted, closing;
    bool own_change; /* the state is outdated by a write through this lease */
    int64_t opened_at, used_at, asked_at, pause_until, busy_until, failing_since;
};

static int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static void await(bsb_lease *lease, pthread_cond_t *condition)
{
    int64_t until = now_ns() + POLL_NS;
    pthread_cond_timedwait(condition, &lease->mutex,
                           &(struct timespec){until / NS_PER_S, until % NS_PER_S});
}

/* ---- Terms ---- */

static bool is_over(bsb_lease *lease, int64_t now)
{
    if (!lease->wanted && now - lease->asked_at >= POLL_NS) {
        lease->asked_at = now;
        lease->wanted = bsb_handle_is_wanted(lease->handle);
    }
    return lease->writing || lease->wanted || now - lease->opened_at > lease->pace->term_ns;
}

static void let_go(bsb_lease *lease, int64_t now)
{
    int64_t pause = (now - lease->opened_at) * lease->pace->pause_factor;
    if (!lease->writing && (lease->pace == &busy || is_over(lease, now)))
        lease->pause_until =
            now + (int64_t)max_u64(min_u64((uint64_t)pause, MAX_PAUSE_NS), MIN_PAUSE_NS);
    handle_close(lease->handle, false);
    lease->handle = NULL;
    pthread_cond_broadcast(&lease->changed);
}

static void *watch(void *user)
{
    bsb_lease *lease = user;
    pthread_mutex_lock(&lease->mutex);
    while (!lease->closing) {
        int64_t now = now_ns();
        /* Between writes in a row it goes on polling, so that no term has to wake it. */
        lease->watcher_sleeps = !lease->handle && now - lease->used_at > POLL_NS;
        if (lease->watcher_sleeps)
            pthread_cond_wait(&lease->opened, &lease->mutex);
        else if (lease->handle && !lease->users &&
                 (is_over(lease, now) || now - lease->used_at > lease->pace->idle_ns))
            let_go(lease, now);
        else
            await(lease, &lease->opened);
    }
    pthread_mutex_unlock(&lease->mutex);
    return NULL;
}

static bool start_watcher(bsb_lease *lease)
{
    if (lease->needs_watcher && !lease->has_watcher)
        return lease->has_watcher = thread_start(&lease->watcher, watch, lease);
    return true;
}

static void identify(int fd, const char *path, struct statx *file)
{
    *file = (struct statx){0};
    statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, file);
}

static void begin_term(bsb_lease *lease, bsb_handle *handle, int64_t now)
{
    const bsb_state *old = &lease->state;
    const bsb_state *state = &handle->store->state;
    if (lease->opened_at && !lease->own_change &&
        (old->identity != state->identity || old->size != state->size ||
         old->mtime_ns != state->mtime_ns))
        lease->busy_until = now + BUSY_NS;
    identify(handle->store->hold.file.fd, "", &lease->file);
    lease->pace = now < lease->busy_until ? &busy : &quiet;
    lease->handle = handle;
    lease->state = *state;
    lease->opened_at = lease->used_at = lease->asked_at = now;
    lease->wanted = lease->own_change = false;
    lease->failing_since = 0;
    if (lease->watcher_sleeps)
        pthread_cond_signal(&lease->opened);
}

/* ---- Opening ---- */

/* Lets go of the mutex meanwhile. */
static bsb_handle *open_handle(bsb_lease *lease, bool writes, int64_t waited_ns)
{
    lease->opening = true;
    pthread_mutex_unlock(&lease->mutex);
    struct span span;
    span_start(&span, &lease->engine->tracer, lease->parent, "hdf5.",
               writes ? "scope_write" : "scope_read");
    span_text(&span, "hdf5.mode", writes ? "a" : "r");
    engine_carry_wait(lease->engine, waited_ns);
    bsb_handle *handle = handle_open(lease->engine, writes, NULL, 0, &span);
    engine_carry_wait(lease->engine, 0);
    if (handle)
        handle->span = span;
    else
        span_end(&span, false);
    pthread_mutex_lock(&lease->mutex);
    lease->opening = false;
    pthread_cond_broadcast(&lease->changed);
    return handle;
}

static bool may_be_in_the_making(bsb_lease *lease, int64_t now)
{
    bsb_status status = error_current()->status;
    bool unfinished = status == BSB_ENOFILE || status == BSB_EEMPTY || status == BSB_ETRUNCATED ||
                      status == BSB_ENOTHDF5 || status == BSB_ENOTBSB;
    if (unfinished && !lease->failing_since)
        lease->failing_since = now;
    return unfinished && lease->opened_at && now - lease->failing_since < GRACE_NS;
}

/* False if the caller must give up. Otherwise there is a handle, or a pause before the next try. */
static bool try_to_open(bsb_lease *lease, int64_t waited_ns)
{
    bsb_handle *handle = open_handle(lease, false, waited_ns);
    int64_t now = now_ns();
    if (handle)
        begin_term(lease, handle, now);
    else if (may_be_in_the_making(lease, now))
        lease->pause_until = now + MIN_PAUSE_NS;
    else
        return false;
    return true;
}

/* `waited_ns` is the caller's clock. The cancel handler is the program's code, so it runs without
 * our mutex. */
static bool wait_a_moment(bsb_lease *lease, int64_t *waited_ns)
{
    int64_t began = now_ns();
    bool counts = lease->opening;
    await(lease, &lease->changed);
    *waited_ns += counts ? now_ns() - began : 0;
    struct wait wait = engine_wait(lease->engine);
    wait.started_ns = now_ns() + SLOW_OPEN_NS - (lease->opening ? *waited_ns : 0);
    pthread_mutex_unlock(&lease->mutex);
    bool go_on = wait_go_on(&wait, "another program");
    pthread_mutex_lock(&lease->mutex);
    return go_on;
}

static bool obtain(bsb_lease *lease)
{
    for (int64_t waited_ns = 0;;) {
        int64_t now = now_ns();
        if (lease->handle && !is_over(lease, now))
            return true;
        if (lease->handle && !lease->users)
            let_go(lease, now);
        bool may_open =
            !lease->handle && !lease->opening && !lease->writing && now >= lease->pause_until;
        if (!(may_open ? try_to_open(lease, waited_ns) : wait_a_moment(lease, &waited_ns)))
            return false;
        if (may_open && lease->handle)
            return true;
    }
}

bsb_handle *lease_enter(bsb_lease *lease)
{
    struct statx named;
    identify(AT_FDCWD, lease->engine->path, &named);
    pthread_mutex_lock(&lease->mutex);
    lease->wanted |= named.stx_ino != lease->file.stx_ino ||
                     named.stx_dev_major != lease->file.stx_dev_major ||
                     named.stx_dev_minor != lease->file.stx_dev_minor;
    bsb_handle *handle = start_watcher(lease) && obtain(lease) ? lease->handle : NULL;
    lease->users += handle != NULL;
    pthread_mutex_unlock(&lease->mutex);
    return handle;
}

static bsb_handle *enter_to_write(bsb_lease *lease)
{
    int64_t waited_ns = 0;
    bool ok = true;
    bsb_handle *handle = NULL;
    pthread_mutex_lock(&lease->mutex);
    while (ok && lease->writing)
        ok = wait_a_moment(lease, &waited_ns);
    if (ok) {
        lease->writing = true;
        while (ok && (lease->opening || lease->users))
            ok = wait_a_moment(lease, &waited_ns);
        if (ok && lease->handle)
            let_go(lease, now_ns());
        handle = ok ? open_handle(lease, true, waited_ns) : NULL;
        lease->writing = handle != NULL;
    }
    pthread_mutex_unlock(&lease->mutex);
    return handle;
}

bool lease_is_over(bsb_lease *lease, int64_t least_term_ns)
{
    int64_t now = now_ns();
    pthread_mutex_lock(&lease->mutex);
    bool over = now - lease->opened_at >= least_term_ns && is_over(lease, now);
    pthread_mutex_unlock(&lease->mutex);
    return over;
}

bsb_lease *lease_new(bsb_engine *engine, const struct span *parent)
{
    bsb_lease *lease = pool_new(NULL, bsb_lease);
    if (!lease)
        return NULL;
    *lease = (bsb_lease){engine, parent, PTHREAD_MUTEX_INITIALIZER, .pace = &quiet};
    condition_init(&lease->changed);
    condition_init(&lease->opened);
    return lease;
}

/* ---- The public calls ---- */

bsb_status bsb_lease_open(bsb_engine *engine, bsb_lease **result)
{
    if (!given(result, "the lease pointer"))
        return engine_report(engine, false);
    *result = NULL;
    bsb_lease *lease =
        given(engine, "the engine") &&
                (!engine->ranks || fail(BSB_EINVAL, "a lease needs an engine without ranks"))
            ? lease_new(engine, NULL)
            : NULL;
    if (!lease || !lease_enter(lease)) {
        bsb_lease_close(lease);
        return engine_report(engine, false);
    }
    handle_close(lease->handle, false);
    lease->handle = NULL;
    lease->users = 0;
    lease->needs_watcher = true;
    *result = lease;
    return BSB_OK;
}

void bsb_lease_close(bsb_lease *lease)
{
    if (!lease)
        return;
    pthread_mutex_lock(&lease->mutex);
    lease->closing = true;
    pthread_cond_signal(&lease->opened);
    pthread_mutex_unlock(&lease->mutex);
    if (lease->has_watcher)
        pthread_join(lease->watcher, NULL);
    if (lease->handle)
        handle_close(lease->handle, false);
    pthread_mutex_destroy(&lease->mutex);
    pthread_cond_destroy(&lease->changed);
    pthread_cond_destroy(&lease->opened);
    pool_free(lease);
}

bsb_status bsb_lease_enter(bsb_lease *lease, bsb_mode mode, bsb_handle **handle, bsb_state *state)
{
    if (!given(lease, "the lease") || !given(handle, "the handle pointer"))
        return error_report(false, NULL);
    *handle = NULL;
    if (mode != BSB_READ && mode != BSB_WRITE)
        return engine_report(lease->engine, fail(BSB_EINVAL, "there is no mode %d", mode));
    *handle = mode == BSB_WRITE ? enter_to_write(lease) : lease_enter(lease);
    if (*handle && state)
        *state = (*handle)->store->state;
    return engine_report(lease->engine, *handle);
}

bsb_status bsb_lease_leave(bsb_lease *lease, bsb_handle *handle, bool commit)
{
    if (!given(lease, "the lease") || !given(handle, "the handle"))
        return error_report(false, NULL);
    bool writes = handle->writes;
    bool ok = !writes || handle_close(handle, commit);
    pthread_mutex_lock(&lease->mutex);
    lease->used_at = now_ns();
    if (writes) {
        lease->writing = false;
        lease->own_change = true;
        pthread_cond_broadcast(&lease->changed);
    } else if (--lease->users == 0 && is_over(lease, lease->used_at)) {
        let_go(lease, lease->used_at);
    }
    pthread_mutex_unlock(&lease->mutex);
    return engine_report(lease->engine, ok);
}
