#pragma once

#include "disk/stamp.h"
#include "lock/gate.h"
#include "lock/rank_lock.h"
#include "scope/fork.h"
#include "trace/span.h"

#include <stdatomic.h>

enum { COUNTER_COUNT = BSB_COUNT_COMMITS + 1 };

struct bsb_engine {
    _Atomic(const char *) path; /* earlier paths stay valid */
    bool read_only, sync;
    unsigned timeout_ms;
    bsb_warning_handler *on_warning;
    void *warning_user;
    bsb_cancel_handler *on_cancel;
    void *cancel_user;
    struct tracer tracer;
    struct ranks *ranks; /* NULL without a communicator */
    struct rank_lock *rank_lock;
    struct gate gate;
    struct fork_hook fork_hook;
    atomic_uint_least64_t counters[COUNTER_COUNT];

    /* What follows, and the engine's own memory, changes only between fork_defer and fork_allow. */
    struct stamp_history history;
    struct catalog *catalog; /* of the latest scope, for the next one of the same generation */
};

struct wait engine_wait(const bsb_engine *engine);
/* Until it is set to 0 again, this thread's waits for `engine` start with so much already spent. */
void engine_carry_wait(const bsb_engine *engine, int64_t spent_ns);
void engine_warn(bsb_engine *engine, bsb_warning warning, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool engine_check_writable(const bsb_engine *engine);

char *absolute_path(void *owner, const char *path);
bool engine_set_path(bsb_engine *engine, const char *absolute);

/* error_report with the engine's path. */
bsb_status engine_report(const bsb_engine *engine, bool ok);
