#include "scope/hold.h"

#include "base/util.h"
#include "lock/rank_lock.h"

#include <errno.h>

static struct rank_lock *rank_lock_of(const bsb_engine *engine)
{
    return engine->ranks ? engine->ranks->lock : NULL;
}

static bool take_all(struct hold *hold, struct wait *wait)
{
    bsb_engine *engine = hold->engine;
    if (!gate_enter(&engine->gate, hold->exclusive, wait))
        return false;
    if (rank_lock_take(rank_lock_of(engine), hold->exclusive, wait, &hold->ticket)) {
        hold->path = engine->path;
        if (file_lock_take(&hold->file, hold->path, hold->exclusive, wait))
            return true;
        rank_lock_release(rank_lock_of(engine), hold->ticket);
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
    struct descriptor descriptor = keeper_open(hold->path, false);
    hold->file =
        (struct file_lock){.descriptor = descriptor, .fd = descriptor.fd, .path = hold->path};
    return hold->file.fd >= 0 || fail_errno(errno, "cannot open");
}

void hold_release(struct hold *hold)
{
    file_lock_release(&hold->file);
    if (hold->borrowed)
        return;
    rank_lock_release(rank_lock_of(hold->engine), hold->ticket);
    gate_leave(&hold->engine->gate);
    span_end(&hold->span, true);
}
