/* First, or bsbstore.h would not declare bsb_engine_open_mpi, and it would stay hidden. */
#include <mpi.h>

#include "scope/engine.h"

#include "base/pool.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_MS = 10000 };

const char *bsb_version(void)
{
    return BSB_VERSION;
}

char *absolute_path(void *owner, const char *path)
{
    if (!path || !*path) {
        error_set(BSB_EINVAL, "the path of the network is empty");
        return NULL;
    }
    if (*path == '/')
        return pool_text(owner, path);
    char *directory = getcwd(NULL, 0);
    if (!directory)
        error_set_errno(errno, "cannot find the working directory");
    char *absolute = directory ? pool_format(owner, "%s/%s", directory, path) : NULL;
    free(directory);
    return absolute;
}

bool engine_set_path(bsb_engine *engine, const char *absolute)
{
    fork_defer();
    const char *copy = pool_text(engine, absolute);
    if (copy)
        engine->path = copy;
    fork_allow();
    return copy != NULL;
}

/* The child is no rank, and has none of the threads that were inside the gate. */
static void restart_in_child(void *object)
{
    bsb_engine *engine = object;
    gate_init(&engine->gate);
    engine->ranks = NULL;
    engine->rank_lock = NULL;
}

static bool set_up(bsb_engine *engine, unsigned flags, struct ranks *ranks)
{
    *engine = (bsb_engine){.read_only = flags & BSB_READ_ONLY,
                           .sync = !(flags & BSB_NO_SYNC),
                           .timeout_ms = DEFAULT_TIMEOUT_MS};
    gate_init(&engine->gate);
    fork_hook_add(&engine->fork_hook, restart_in_child, engine);
    return (ranks ? tracer_open(&engine->tracer, ranks->rank, ranks->size, ranks->world_rank)
                  : tracer_open(&engine->tracer, 0, 1, -1)) &&
           (!(flags & ~(unsigned)(BSB_READ_ONLY | BSB_NO_SYNC)) ||
            fail(BSB_EINVAL, "unknown engine flags 0x%x", flags));
}

static bsb_status open_engine(const char *path, unsigned flags, struct ranks *ranks,
                              bsb_engine **result)
{
    POOL_AUTO char *absolute = is_main_rank(ranks) ? absolute_path(NULL, path) : NULL;
    bsb_engine *engine = pool_new(NULL, bsb_engine);
    bool ready = engine && set_up(engine, flags, ranks) && given(result, "the engine pointer") &&
                 (absolute || !is_main_rank(ranks));
    ready = ranks_agree(ranks, ready) && ready;
    path = ready ? ranks_share_text(ranks, engine, absolute) : NULL;
    if (path && rank_lock_open(ranks, &engine->rank_lock)) {
        engine->path = path;
        engine->ranks = ranks;
        *result = engine;
        return BSB_OK;
    }
    bsb_engine_close(engine);
    ranks_close(ranks);
    if (result)
        *result = NULL;
    return error_current()->status;
}

bsb_status bsb_engine_open(const char *path, unsigned flags, bsb_engine **engine)
{
    return open_engine(path, flags, NULL, engine);
}

bsb_status bsb_engine_open_mpi(const char *path, unsigned flags, MPI_Comm comm, bsb_engine **engine)
{
    struct ranks *ranks = ranks_open(comm);
    if (!ranks && engine)
        *engine = NULL;
    return ranks ? open_engine(path, flags, ranks, engine) : error_report(false, path);
}

bsb_status bsb_engine_open_fortran(const char *path, unsigned flags, int comm, bsb_engine **engine)
{
    return bsb_engine_open_mpi(path, flags, mpi_is_running() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL,
                               engine);
}

void bsb_engine_close(bsb_engine *engine)
{
    if (!engine)
        return;
    fork_hook_remove(&engine->fork_hook);
    rank_lock_close(engine->ranks, engine->rank_lock);
    ranks_close(engine->ranks);
    tracer_close(&engine->tracer);
    gate_destroy(&engine->gate);
    pool_free(engine->catalog);
    pool_free(engine);
}

const char *bsb_engine_path(const bsb_engine *engine)
{
    return engine->path;
}

bool bsb_engine_has_rank_lock(const bsb_engine *engine)
{
    return engine->rank_lock != NULL;
}

void bsb_engine_set_timeout(bsb_engine *engine, unsigned timeout_ms)
{
    engine->timeout_ms = timeout_ms;
}

void bsb_engine_set_warning_handler(bsb_engine *engine, bsb_warning_handler *handler, void *user)
{
    engine->on_warning = handler;
    engine->warning_user = user;
}

void bsb_engine_set_cancel_handler(bsb_engine *engine, bsb_cancel_handler *handler, void *user)
{
    engine->on_cancel = handler;
    engine->cancel_user = user;
}

void bsb_engine_set_span_handler(bsb_engine *engine, bsb_span_handler *handler, void *user)
{
    tracer_set_handler(&engine->tracer, handler, user);
}

uint64_t bsb_engine_counter(const bsb_engine *engine, bsb_counter counter)
{
    return (unsigned)counter < COUNTER_COUNT ? engine->counters[counter] : 0;
}

static _Thread_local struct {
    const bsb_engine *engine;
    int64_t spent_ns;
} carried;

void engine_carry_wait(const bsb_engine *engine, int64_t spent_ns)
{
    carried.engine = engine;
    carried.spent_ns = spent_ns;
}

struct wait engine_wait(const bsb_engine *engine)
{
    return (struct wait){engine->timeout_ms, engine->on_cancel, .user = engine->cancel_user,
                         .spent_ns = carried.engine == engine ? carried.spent_ns : 0};
}

void engine_warn(bsb_engine *engine, bsb_warning warning, const char *format, ...)
{
    if (!engine->on_warning)
        return;
    char cause[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    POOL_AUTO char *message = pool_format(NULL, "%s: %s", engine->path, cause);
    engine->on_warning(warning, message ? message : cause, engine->warning_user);
}

bool engine_check_writable(const bsb_engine *engine)
{
    return !engine->read_only || fail(BSB_EREADONLY, "the engine is read-only");
}

bsb_status engine_report(const bsb_engine *engine, bool ok)
{
    return error_report(ok, engine ? engine->path : NULL);
}
