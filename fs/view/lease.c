/* 1. The handle closes only while nobody is inside. Once its term is over, nobody gets in.
 * 2. A term that ran out is followed by a pause, in which a writer that polls gets its turn.
 * 3. A Python writer cannot announce itself, so a file that has just changed gets short terms and
 *    long pauses.
 * 4. One thread opens the file while the others wait. Each has its own deadline. */
#include "view/lease.h"

#include "base/memory.h"
#include "base/patience.h"

#define MS G_GINT64_CONSTANT(1000)

struct manners {
    int64_t term_us, idle_us;
    int64_t pause_factor; /* times as long as the file was held */
};

static const struct manners quiet = {250 * MS, 50 * MS, 0};
static const struct manners busy = {20 * MS, 3 * MS, 8};

#define MIN_PAUSE_US (5 * MS)
#define MAX_PAUSE_US (700 * MS)
#define POLL_US (2 * MS)
/* An open can be slow with no lock in the way, which those who wait for it must outlast. */
#define SLOW_OPEN_US (500 * MS)
/* How long the file counts as busy after a change. */
#define BUSY_US (1000 * MS)
/* BSB starts afresh by removing the file and building it again, which takes a moment. */
#define GRACE_US (1000 * MS)

struct lease {
    bsb_engine *engine;
    int64_t timeout_us;
    bool pinned;
    GMutex mutex;
    GCond changed, opened;
    GThread *keeper;
    bsb_handle *handle;
    bsb_state state;
    const struct manners *manners;
    unsigned users;
    bool opening, suspended, wanted, ending;
    bool own_change; /* the state is outdated by a write of ours */
    int64_t opened_at, used_at, pause_until, busy_until, failing_since;
};

static _Thread_local int64_t deadline;

static bool may_wait(int64_t until)
{
    return patience_holds() &&
           (g_get_monotonic_time() < until ||
            fail(EBUSY, "busy: another program held the file for longer than the timeout"));
}

static bool is_cancelled(void *user)
{
    return !may_wait(deadline);
}

static bool is_over(const struct lease *lease, int64_t now)
{
    return lease->suspended ||
           (!lease->pinned && (lease->wanted || now - lease->opened_at > lease->manners->term_us));
}

static void let_go(struct lease *lease, int64_t now)
{
    bsb_handle_close(lease->handle);
    lease->handle = NULL;
    int64_t pause = (now - lease->opened_at) * lease->manners->pause_factor;
    if (!lease->suspended && (lease->manners == &busy || is_over(lease, now)))
        lease->pause_until = now + CLAMP(pause, MIN_PAUSE_US, MAX_PAUSE_US);
    g_cond_broadcast(&lease->changed);
}

static void *keep(void *user)
{
    struct lease *lease = user;
    g_mutex_lock(&lease->mutex);
    while (!lease->ending) {
        if (!lease->handle) {
            g_cond_wait(&lease->opened, &lease->mutex);
            continue;
        }
        int64_t now = g_get_monotonic_time();
        lease->wanted = lease->wanted || bsb_handle_is_wanted(lease->handle);
        if (!lease->users &&
            (is_over(lease, now) || now - lease->used_at > lease->manners->idle_us))
            let_go(lease, now);
        else
            g_cond_wait_until(&lease->opened, &lease->mutex, now + POLL_US);
    }
    g_mutex_unlock(&lease->mutex);
    return NULL;
}

static bool may_be_in_the_making(struct lease *lease, bsb_status status, int64_t now)
{
    bool unfinished = status == BSB_ENOFILE || status == BSB_EEMPTY || status == BSB_ETRUNCATED ||
                      status == BSB_ENOTHDF5 || status == BSB_ENOTBSB;
    if (unfinished && !lease->failing_since)
        lease->failing_since = now;
    return unfinished && lease->opened_at && now - lease->failing_since < GRACE_US;
}

static void begin_term(struct lease *lease, bsb_handle *handle, const bsb_state *state, int64_t now)
{
    const bsb_state *old = &lease->state;
    if (lease->opened_at && !lease->own_change &&
        (old->identity != state->identity || old->size != state->size ||
         old->mtime_ns != state->mtime_ns))
        lease->busy_until = now + BUSY_US;
    lease->manners = now < lease->busy_until ? &busy : &quiet;
    lease->handle = handle;
    lease->state = *state;
    lease->opened_at = lease->used_at = now;
    lease->wanted = lease->own_change = false;
    lease->failing_since = 0;
    g_cond_signal(&lease->opened);
}

/* Lets go of the mutex meanwhile. */
static bsb_status open_handle(struct lease *lease, bsb_mode mode, bsb_handle **handle,
                              bsb_state *state)
{
    lease->opening = true;
    g_mutex_unlock(&lease->mutex);
    bsb_status status = bsb_handle_open(lease->engine, mode, handle);
    if (status == BSB_OK && (status = bsb_network_state(lease->engine, *handle, state)) != BSB_OK)
        bsb_handle_abort(g_steal_pointer(handle));
    if (status != BSB_EINTR || may_wait(deadline))
        engine_ok(status);
    g_mutex_lock(&lease->mutex);
    lease->opening = false;
    g_cond_broadcast(&lease->changed);
    return status;
}

/* False if the caller must give up. Otherwise there is a handle, or a pause before the next try. */
static bool try_to_open(struct lease *lease)
{
    bsb_handle *handle;
    bsb_state state;
    bsb_status status = open_handle(lease, BSB_READ, &handle, &state);
    int64_t now = g_get_monotonic_time();
    if (status == BSB_OK)
        begin_term(lease, handle, &state, now);
    else if (may_be_in_the_making(lease, status, now))
        lease->pause_until = now + MIN_PAUSE_US;
    else
        return false;
    return true;
}

static void start_clock(const struct lease *lease)
{
    deadline = g_get_monotonic_time() + lease->timeout_us;
}

/* The timeout is for other programs, so the clock runs only while somebody is opening the file. */
static bool wait_a_moment(struct lease *lease)
{
    int64_t began = g_get_monotonic_time();
    bool counts = lease->opening;
    g_cond_wait_until(&lease->changed, &lease->mutex, began + POLL_US);
    deadline += counts ? 0 : g_get_monotonic_time() - began;
    return may_wait(lease->opening ? deadline + SLOW_OPEN_US : INT64_MAX);
}

static bool obtain(struct lease *lease)
{
    start_clock(lease);
    for (;;) {
        int64_t now = g_get_monotonic_time();
        if (lease->handle && !is_over(lease, now))
            return true;
        if (lease->handle && !lease->users)
            let_go(lease, now);
        bool may_open =
            !lease->handle && !lease->opening && !lease->suspended && now >= lease->pause_until;
        if (!(may_open ? try_to_open(lease) : wait_a_moment(lease)))
            return false;
        if (may_open && lease->handle)
            return true;
    }
}

bool lease_try(struct lease *lease)
{
    LOCKED(lease);
    start_clock(lease);
    bool ok = try_to_open(lease);
    if (ok && !lease->pinned)
        bsb_handle_close(g_steal_pointer(&lease->handle));
    return ok;
}

bsb_handle *lease_enter(struct lease *lease, bsb_state *state)
{
    g_mutex_lock(&lease->mutex);
    if (!lease->keeper && !lease->pinned)
        lease->keeper = g_thread_new("lease", keep, lease);
    bsb_handle *handle = obtain(lease) ? lease->handle : NULL;
    lease->users += handle != NULL;
    *state = lease->state;
    g_mutex_unlock(&lease->mutex);
    return handle;
}

void lease_leave(struct lease *lease)
{
    g_mutex_lock(&lease->mutex);
    lease->used_at = g_get_monotonic_time();
    if (--lease->users == 0 && is_over(lease, lease->used_at))
        let_go(lease, lease->used_at);
    g_mutex_unlock(&lease->mutex);
}

bsb_handle *lease_suspend(struct lease *lease, bsb_state *state)
{
    bsb_handle *handle = NULL;
    LOCKED(lease);
    start_clock(lease);
    while (lease->suspended)
        if (!wait_a_moment(lease))
            return NULL;
    lease->suspended = true;
    bool ok = true;
    while (ok && (lease->opening || lease->users))
        ok = wait_a_moment(lease);
    if (ok && lease->handle)
        let_go(lease, g_get_monotonic_time());
    lease->suspended = ok && open_handle(lease, BSB_WRITE, &handle, state) == BSB_OK;
    return handle;
}

void lease_resume(struct lease *lease)
{
    LOCKED(lease);
    lease->suspended = false;
    lease->own_change = true;
    g_cond_broadcast(&lease->changed);
}

int64_t lease_mtime_ns(struct lease *lease)
{
    g_mutex_lock(&lease->mutex);
    int64_t mtime_ns = lease->state.mtime_ns;
    g_mutex_unlock(&lease->mutex);
    return mtime_ns;
}

struct lease *lease_new(bsb_engine *engine, unsigned timeout_ms, bool pinned)
{
    struct lease *lease = g_new(struct lease, 1);
    *lease = (struct lease){engine, timeout_ms * MS, pinned, .manners = &quiet};
    g_mutex_init(&lease->mutex);
    g_cond_init(&lease->changed);
    g_cond_init(&lease->opened);
    bsb_engine_set_timeout(engine, timeout_ms);
    bsb_engine_set_cancel_handler(engine, is_cancelled, NULL);
    return lease;
}

void lease_free(struct lease *lease)
{
    g_mutex_lock(&lease->mutex);
    lease->ending = true;
    g_cond_signal(&lease->opened);
    g_mutex_unlock(&lease->mutex);
    if (lease->keeper)
        g_thread_join(lease->keeper);
    if (lease->handle)
        bsb_handle_close(lease->handle);
    g_mutex_clear(&lease->mutex);
    g_cond_clear(&lease->changed);
    g_cond_clear(&lease->opened);
    g_free(lease);
}
