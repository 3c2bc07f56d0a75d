#include "scope/recovery.h"

#include "disk/fresh.h"

/* For a writer that made no claim, the only sign of life is that its commit gets on. */
static bool await_silence(const struct store *store)
{
    struct wait wait = engine_wait(store->hold.engine);
    wait.timeout_ms = SILENCE_MS;
    store->pager->watched = true;
    while (pager_is_current(store->pager))
        if (!wait_pause(&wait, "a commit from another host")) {
            store->pager->watched = false;
            return error_current()->status == BSB_EBUSY;
        }
    return false;
}

bool recovery_roll_back(struct store *store, enum store_mode mode)
{
    const struct file_lock *lock = &store->hold.file;
    if (store->journal == JOURNAL_NONE)
        return true;
    if (store->journal == JOURNAL_FOREIGN && !lock->global && !claim_is_inherited(lock->claim)) {
        if (mode != STORE_RECOVER)
            return fail(BSB_EBUSY, "busy: a commit from another host is going on or was cut short; "
                                   "if its writer is dead, run bsbfs check --repair");
        if (!await_silence(store))
            return false;
    }
    return journal_roll_back(store->pager, store->hold.engine->sync);
}

bool recovery_replace(struct store *store)
{
    const struct hold *hold = &store->hold;
    struct fresh fresh;
    /* It is always synced: the commits in it may have been, whatever this engine's flags say. */
    bool ok = fresh_open(&fresh, hold->path) && fresh_copy(&fresh, store->pager) &&
              fresh_inherit(&fresh, hold->file.fd) && fresh_finish(&fresh, true) &&
              file_lock_verify(&hold->file) && fresh_publish(&fresh, true, true);
    fresh_close(&fresh);
    if (!ok)
        return fail(error_current()->status,
                    "%s. A silent writer left its claim, so the network has to be copied. If that "
                    "writer is dead, you can instead remove the directory that ends in -claim",
                    error_current()->message);
    if (claim_renew(hold->file.claim))
        journal_discard(hold->path);
    claim_fenced(hold->file.claim);
    return true;
}
