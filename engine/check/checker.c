/* Holding the file, letting go of it, and running a task until it has seen one state. */
#include "check/checker.h"

#include "base/hash.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/table.h"
#include "inspect/walk.h"

enum {
    HOLD_MS = 250,
    /* The hold doubles with each new start, to 4 s. BSB gives up after waiting for 10. */
    MAX_RESTARTS = 4,
    ASK_MS = 20,  /* between two looks for a waiting writer */
    PAUSE_MS = 5, /* enough for a writer that tries every millisecond */
    MAX_TABLES = 1024,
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
    check->store =
        store_open(check->engine, check->repairs ? STORE_RECOVER : STORE_READ, &check->span);
    if (!check->store)
        return false;
    h5_enter();
    check->call = call_on_store(check->store);
    check->held_since_ns = check->asked_ns = clock_ns(CLOCK_MONOTONIC);
    return check->call.scratch != NULL;
}

bool check_let_go(struct check *check, bool commit)
{
    bool ok = true;
    if (check->store) {
        pool_free(check->call.scratch);
        h5_leave();
        check->store->changed = check->call.changing;
        ok = store_close(check->store, commit);
        check->store = NULL;
        check->call = (struct call){0};
    }
    /* Only now, as an observer that waits for its output to be read must not keep writers out. */
    if (!check->repairs || (commit && ok))
        findings_tell(check);
    return ok;
}

static bool is_time_to_let_go(struct check *check)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (check->repairs || now - check->asked_ns < (int64_t)ASK_MS * NS_PER_MS)
        return false;
    check->asked_ns = now;
    return now - check->held_since_ns > ((int64_t)HOLD_MS << check->restarts) * NS_PER_MS ||
           (!check->restarts && file_lock_is_wanted(&check->store->hold.file));
}

static uint64_t take_fingerprint(struct check *check)
{
    return check->task->fingerprint && !check->repairs
               ? hash_number(check->task->fingerprint(check), check->store->state.identity)
               : 0;
}

bool check_tick(struct check *check, uint64_t done)
{
    check->done += done;
    if (!observer_allows(check->observer, check->path, check->done, check->total))
        return false;
    if (!is_time_to_let_go(check)) {
        if (map_count(check->call.catalog->tables) > MAX_TABLES)
            tables_forget(check->call.h5);
        pool_free(check->call.scratch);
        return (check->call.scratch = pool_raw(NULL, 0, 1)) != NULL;
    }
    uint64_t generation = check->store->state.generation;
    check_let_go(check, false);
    nanosleep(&(struct timespec){.tv_nsec = (long)PAUSE_MS * NS_PER_MS}, NULL);
    if (!check_hold(check))
        return false;
    check->stale = generation != check->store->state.generation &&
                   check->fingerprint != take_fingerprint(check);
    return !check->stale ||
           fail(BSB_EBUSY, "busy: %s keeps changing; check it when its writer has finished",
                check->path);
}

bool check_run(struct check *check, const struct task *task, const char *path, const char *name)
{
    static const struct task between = {0};
    check->task = &between;
    check->path = path;
    check->name = name;
    check->fingerprint = check->done = check->total = check->restarts = 0;
    if (!check_tick(check, 0))
        return false;
    for (check->task = task; check->restarts <= MAX_RESTARTS; check->restarts++) {
        POOL_AUTO void *pool = check->pool = pool_raw(NULL, 0, 1);
        check->stale = false;
        check->done = 0;
        check->fingerprint = take_fingerprint(check);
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

uint64_t fingerprint_of(struct check *check, uint64_t hash, const char *path)
{
    static const char *const texts[] = {"chunks", "labelsets", "meta", "pre", "post"};
    hid_t file = check->call.h5->id;
    struct node node;
    if (!path || !node_get(file, path, &node))
        return hash_number(hash, 0);
    HID_AUTO hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    int64_t revision = 0;
    attribute_integer(object, "revision", &revision);
    hash = hash_number(hash_bytes(hash, node.token, sizeof node.token), (uint64_t)revision);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text;
        if (attribute_text(check->call.scratch, object, texts[i], &text) && text)
            hash = hash_bytes(hash, text, strlen(text));
    }
    return hash;
}
