#include "scope/hold.h"

#include "base/util.h"

static bool take_all(struct hold *hold, struct wait *wait)
{
    bsb_engine *engine = hold->engine;
    if (!gate_enter(&engine->gate, hold->exclusive, wait))
        return false;
    if (rank_lock_take(engine->rank_lock, hold->exclusive, wait, &hold->ticket)) {
        hold->path = engine->path;
        if (file_lock_take(&hold->file, hold->path, hold->exclusive, wait))
            return true;
        rank_lock_release(engine->rank_lock, hold->ticket);
    }
    gate_leave(&engine->gate);
    return false;
}

bool hold_take(struct hold *hold, bsb_engine *engine, bool exclusive, const struct span *parent)
{
    if (exclusive && !engine_check_writable(engine))
        return false;
    struct wait wait = engine_wait(engine);
    *hold = (struct hold){.engine = engine, .exclusive = exclusive};
    span_start(&hold->span, &engine->tracer, parent, "mpilock.", exclusive ? "write" : "read");
    bool ok = take_all(hold, &wait);
    hold->waited_ns = wait_elapsed_ns(&wait);
    engine->counters[BSB_COUNT_LOCK_WAIT_US] += (uint64_t)hold->waited_ns / NS_PER_US;
    if (!ok) {
        span_end(&hold->span, false);
        return false;
    }
    engine->counters[exclusive ? BSB_COUNT_WRITE_LOCKS : BSB_COUNT_READ_LOCKS]++;
    if (hold->file.retried)
        engine_warn(engine, BSB_WARN_SLOW_LOCKING, "slow locking: waited %jd ms for the file",
                    (intmax_t)(hold->waited_ns / NS_PER_MS));
    return true;
}

bool hold_borrow(struct hold *hold, bsb_engine *engine)
{
    *hold = (struct hold){.engine = engine, .path = engine->path, .borrowed = true};
    return file_lock_borrow(&hold->file, hold->path);
}

void hold_release(struct hold *hold)
{
    file_lock_release(&hold->file);
    if (hold->borrowed)
        return;
    rank_lock_release(hold->engine->rank_lock, hold->ticket);
    gate_leave(&hold->engine->gate);
    span_end(&hold->span, true);
}
