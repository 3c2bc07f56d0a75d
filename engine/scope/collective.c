/* While rank 0 runs a task, all others wait here and hold no lock. So the write lock that it takes
 * is a look at its own memory, and no reader has to be asked. */
#include "scope/collective.h"

#include "scope/handle.h"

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
                        "%s: rank %d does not see what rank 0 did, after %u ms", engine->path,
                        engine->tracer.rank, engine->timeout_ms);
    return true;
}

bsb_status collective_run(bsb_engine *engine, const bsb_handle *handle, bsb_task *task,
                          bsb_condition *seen, void *user, void *result, size_t result_size)
{
    if (!given(engine, "the engine") ||
        !collective_begin(engine, handle,
                          (task || fail(BSB_EINVAL, "the task is NULL")) &&
                              (!result_size || given(result, "the result"))) ||
        !task)
        return engine_report(engine, false);
    struct ranks *ranks = engine->ranks;
    return error_report(ranks_agree(ranks, !is_main_rank(ranks) || run_task(engine, task, user)) &&
                            ranks_share(ranks, result, result_size) &&
                            (!seen || ranks_agree(ranks, await_effect(engine, seen, user))),
                        NULL);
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
