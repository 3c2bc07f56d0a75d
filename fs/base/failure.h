/* A function returns false or NULL after it has recorded the cause here. */
#pragma once

#include <bsbstore.h>
#include <errno.h>
#include <glib.h>

struct failure {
    int code;        /* an errno */
    bool is_damage;  /* in the network file. An EIO that is not may pass, and says nothing of it. */
    bool is_passing; /* another program has the network, which says nothing of the request */
    char message[1024];
};

/* This thread's latest failure. */
struct failure *failure_current(void);

/* The arguments may point into the current message. */
void failure_set(int code, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool failure_false(void)
{
    return false;
}

/* Expressions that are false, for `return fail(...)`. */
#define fail(...) (failure_set(__VA_ARGS__), failure_false())
#define fail_errno(action) fail(errno, "%s: %s", action, g_strerror(errno))

/* A code that is an answer and not a fault, so it has no message. */
#define answer(code) fail(code, "%s", "")

static inline bool failed_with(int code)
{
    return failure_current()->code == code;
}

static inline bool failed_on_damage(void)
{
    return failure_current()->is_damage;
}

/* Before the timeout is up, it means that a commit on another node has overtaken a read. */
static inline bool failed_on_busy(void)
{
    return failed_with(EBUSY) && failure_current()->is_passing;
}

/* Whether the current failure says nothing of what was asked for. */
static inline bool failure_may_pass(void)
{
    return failure_current()->is_passing || failed_with(ESTALE) || failed_with(EINTR);
}

/* Records the engine's failure, without the network's path that its messages begin with. */
void failure_from_engine(bsb_status status);
void failure_set_network(const char *path);

static inline bool engine_ok(bsb_status status)
{
    if (status != BSB_OK)
        failure_from_engine(status);
    return status == BSB_OK;
}

/* A copy of `text` that fits on one line: control characters become \xNN. */
char *one_line(const char *text);
