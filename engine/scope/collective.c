/* While rank 0 runs a task, all others wait here and hold no lock. So the write lock that it takes
 * is a look at its own memory, and no reader has to be asked. */
#include "scope/collective.h"

#include "base/hash.h"
#include "base/util.h"
#include "scope/handle.h"

#include <stdio.h>

static _Thread_local const bsb_engine *running_task_of;

bool collective_begin(bsb_engine *engine, const bsb_handle *handle, bool ready)
{
    struct ranks *ranks = engine->ranks;
    if (!ranks)
        return ready;
    if (running_task_of == engine)
        return fail(BSB_EINVAL, "a collective call inside a task needs BSB_ALONE");
    if (ready && (handle || handle_resolve(engine, NULL)))
        ready = fail(BSB_EINVAL, "rank %d made a collective call inside a scope", ranks->rank);
    return ranks_agree(ranks, ready);
}

bool collective_check_same(bsb_engine *engine, const void *bytes, size_t size, const char *what)
{
    struct ranks *ranks = engine->ranks;
    uint64_t own = hash_bytes(0, bytes, size);
    uint64_t first = own;
    return !ranks ||
           (ranks_share(ranks, &first, sizeof first) &&
            ranks_agree(ranks, own == first || fail(BSB_EINVAL, "rank %d has %s than rank 0",
                                                    ranks->rank, what)));
}

static bool run_task(bsb_engine *engine, bsb_task *task, void *user)
{
    const bsb_engine *outer = running_task_of;
    error_set(BSB_OK, "%s: the task on rank 0 failed", engine->path);
    running_task_of = engine;
    bsb_status status = task(engine, user);
    running_task_of = outer;
    error_current()->status = status;
    return status == BSB_OK;
}

static bool await_effect(bsb_engine *engine, bsb_condition *seen, void *user)
{
    struct wait wait = engine_wait(engine);
    while (!seen(engine, user))
        if (!wait_pause(&wait, "rank 0"))
            return fail(error_current()->status,
                        "%s: rank %d does not see what rank 0 did, after %jd ms", engine->path,
                        engine->tracer.rank, (intmax_t)(wait_elapsed_ns(&wait) / NS_PER_MS));
    return true;
}

static bsb_status run(bsb_engine *engine, const bsb_handle *handle, bsb_task *task,
                      bsb_condition *seen, void *user, void *result, size_t result_size)
{
    bool ready = (task || fail(BSB_EINVAL, "the task is NULL")) &&
                 (!result_size || given(result, "the result"));
    struct ranks *ranks = engine->ranks;
    if (!collective_begin(engine, handle, ready) || !task ||
        !collective_check_same(engine, (uint64_t[]){result_size, seen != NULL}, sizeof(uint64_t[2]),
                               "another collective call or result size"))
        return engine_report(engine, false);
    return error_report(ranks_agree(ranks, !is_main_rank(ranks) || run_task(engine, task, user)) &&
                            ranks_share(ranks, result, result_size) &&
                            (!seen || ranks_agree(ranks, await_effect(engine, seen, user))),
                        NULL);
}

bsb_status collective_run_as(const char *prefix, const char *name, bsb_engine *engine,
                             const bsb_handle *handle, bsb_task *task, bsb_condition *seen,
                             void *user, void *result, size_t result_size)
{
    if (!given(engine, "the engine"))
        return BSB_EINVAL;
    char title[64] = "on_main";
    /* On rank 0 the call's own span comes from the task. */
    if (engine->tracer.on && (!is_main_rank(engine->ranks) || strncmp(name, "on_main", 7) == 0))
        snprintf(title, sizeof title, "%s%s", prefix, name);
    struct span span;
    span_start(&span, &engine->tracer, NULL, "hdf5.", title);
    span_text(&span, "hdf5.path", "/");
    span_text(&span, "hdf5.mode", is_main_rank(engine->ranks) ? "a" : "r");
    const struct span *outer = span_enclose(&span);
    bsb_status status = run(engine, handle, task, seen, user, result, result_size);
    span_enclose(outer);
    span_end(&span, status == BSB_OK);
    return status;
}

bsb_status bsb_on_main(bsb_engine *engine, bsb_task *task, void *user, void *result,
                       size_t result_size)
{
    return collective_run(engine, NULL, task, NULL, user, result, result_size);
}

bsb_status bsb_on_main_until(bsb_engine *engine, bsb_task *task, bsb_condition *seen, void *user,
                             void *result, size_t result_size)
{
    return collective_run(engine, NULL, task, seen, user, result, result_size);
}
