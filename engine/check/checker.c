/* Holding the file, letting go of it, and running a task until it has seen one state. */
#include "check/checker.h"

#include "base/util.h"
#include "h5/table.h"
#include "resource/network/version.h"

#include <math.h>

enum {
    /* A task that starts again holds on for twice this, then doubles it, to 4 s. BSB gives up after
     * waiting for 10. */
    RESTART_TERM_MS = 250,
    MAX_RESTARTS = 4,
    MAX_TABLES = 1024,
    ALL_WORK = 1000000,
};

bool observer_allows(const bsb_observer *observer, const char *step, uint64_t done, uint64_t total)
{
    if (!observer || !observer->progress)
        return true;
    h5_pause();
    bool go_on = observer->progress(step, done, max_u64(done, total), observer->user);
    h5_resume();
    return go_on || fail(BSB_EINTR, "interrupted");
}

bool check_hold(struct check *check)
{
    if (!check->lease)
        store_forget(check->engine);
    if (check->repairs)
        check->store = store_open(check->engine, STORE_RECOVER, &check->span);
    else if ((check->lease || (check->lease = lease_new(check->engine, &check->span))) &&
             (check->handle = lease_enter(check->lease)))
        check->store = check->handle->store;
    if (!check->store)
        return false;
    h5_enter();
    check->call = call_on_store(check->store);
    return check->call.scratch != NULL;
}

static bool leave(struct check *check, bool commit)
{
    struct store *store = check->store;
    bool changed = check->call.changing;
    pool_free(check->call.scratch);
    h5_leave();
    check->store = NULL;
    check->call = (struct call){0};
    if (check->lease)
        return bsb_lease_leave(check->lease, check->handle, false) == BSB_OK;
    store->changed = changed;
    return store_close(store, commit);
}

/* Findings are told only once the file is let go, as an observer that waits for its output to be
 * read must not keep writers out. */
bool check_let_go(struct check *check, bool commit)
{
    bool ok = !check->store || leave(check, commit);
    bsb_lease_close(check->lease);
    check->lease = NULL;
    if (!check->repairs || (commit && ok))
        findings_tell(check);
    return ok;
}

/* The lease's mutex comes before HDF5's. */
static bool is_time_to_let_go(const struct check *check)
{
    if (!check->lease)
        return false;
    unsigned restarts = check->restarts;
    h5_pause();
    bool over = lease_is_over(check->lease,
                              restarts ? ((int64_t)RESTART_TERM_MS << restarts) * NS_PER_MS : 0);
    h5_resume();
    return over;
}

static bool let_writers_in(struct check *check)
{
    bool restarts = check->task->restarts;
    if (restarts && !check->has_version && !version_of(&check->call, check->path, &check->version))
        return false;
    check->has_version = restarts;
    uint64_t generation = check->store->state.generation;
    uint64_t version = check->version;
    leave(check, false);
    findings_tell(check);
    if (!check_hold(check) || (restarts && generation != check->store->state.generation &&
                               !version_of(&check->call, check->path, &version)))
        return false;
    check->stale = version != check->version;
    return !check->stale ||
           fail(BSB_EBUSY, "busy: %s keeps changing; check it when its writer has finished",
                check->path);
}

bool check_tick(struct check *check, uint64_t done)
{
    check->done += done;
    double within = check->total ? (double)check->done / (double)check->total : 0;
    check->share_told =
        fmax(check->share_told, check->share_before + check->share_of_task * fmin(within, 1));
    if (!observer_allows(&check->options.observer, check->path,
                         (uint64_t)(fmin(check->share_told, 1) * ALL_WORK), ALL_WORK))
        return false;
    if (is_time_to_let_go(check))
        return let_writers_in(check);
    if (map_count(check->call.catalog->tables) > MAX_TABLES)
        tables_forget(check->call.h5);
    pool_free(check->call.scratch);
    return (check->call.scratch = pool_raw(NULL, 0, 1)) != NULL;
}

bool check_enter(struct check *check, const char *path, bool *skips)
{
    const bsb_check_options *options = &check->options;
    h5_pause();
    const char *found = options->enter ? options->enter(path, options->observer.user) : NULL;
    h5_resume();
    *skips = found != NULL;
    bool *skipped_before = found ? map_require_text(check->faulty, path) : NULL;
    if (!skipped_before || *skipped_before)
        return !found || skipped_before;
    *skipped_before = true;
    return check_fault(check, "damaged", path, "an object that can be read", found);
}

bool check_run(struct check *check, const struct task *task, const char *path, const char *name)
{
    static const struct task between = {0};
    check->task = &between;
    check->path = path;
    check->name = name;
    check->done = check->total = check->restarts = 0;
    bool skips;
    if (!check_tick(check, 0) || !check_enter(check, path, &skips))
        return false;
    if (skips) {
        findings_settle(check);
        return true;
    }
    for (check->task = task; check->restarts <= MAX_RESTARTS; check->restarts++) {
        POOL_AUTO void *pool = check->pool = pool_raw(NULL, 0, 1);
        check->stale = check->has_version = false;
        check->done = 0;
        if (pool && task->run(check)) {
            findings_settle(check);
            return true;
        }
        findings_retract(check);
        if (!check->stale)
            break;
    }
    return false;
}
