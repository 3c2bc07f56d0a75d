#include "scope/recovery.h"

#include "disk/fresh.h"

/* For a writer that made no claim, the only sign of life is that its commit gets on. */
static bool await_silence(const struct hold *hold, struct pager *pager)
{
    struct wait wait = engine_wait(hold->engine);
    wait.timeout_ms = SILENCE_MS;
    pager->watches = true;
    while (pager_is_current(pager))
        if (!wait_pause(&wait, "a commit from another host")) {
            pager->watches = false;
            return error_current()->status == BSB_EBUSY;
        }
    return false;
}

bool recovery_roll_back(const struct hold *hold, struct pager *pager, enum journal_state journal,
                        bool insists)
{
    const struct file_lock *lock = &hold->file;
    if (journal == JOURNAL_NONE)
        return true;
    if (journal == JOURNAL_FOREIGN && !lock->global && !claim_is_inherited(lock->claim)) {
        if (!insists)
            return fail(BSB_EBUSY, "busy: a commit from another host is going on or was cut short; "
                                   "if its writer is dead, run bsbfs check --repair");
        if (!await_silence(hold, pager))
            return false;
    }
    return journal_roll_back(pager, hold->engine->sync);
}

bool recovery_replace(const struct hold *hold, const struct pager *pager)
{
    struct fresh fresh;
    /* It is always synced: the commits in it may have been, whatever this engine's flags say. */
    bool ok = fresh_open(&fresh, hold->path) && fresh_copy(&fresh, pager) &&
              fresh_inherit(&fresh, hold->file.fd) && fresh_finish(&fresh, true) &&
              file_lock_verify(&hold->file) && fresh_publish(&fresh, true, true);
    fresh_close(&fresh);
    if (!ok)
        return fail(error_current()->status,
                    "%s. A silent writer left its claim, so the network has to be copied. If that "
                    "writer is dead, you can instead remove the directory that ends in -claim",
                    error_current()->message);
    claim_fenced(hold->file.claim);
    return true;
}
