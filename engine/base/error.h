/* Inside the engine a function returns false or NULL after it has recorded the cause here. */
#pragma once

#include "bsbstore.h"

enum { ERROR_MESSAGE_SIZE = 1024 };

struct error {
    bsb_status status;
    char message[ERROR_MESSAGE_SIZE];
};

/* This thread's latest failure. */
struct error *error_current(void);

/* The arguments may point into the current message. */
void error_set(bsb_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void error_set_errno(int number, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Expressions that are false, for `return fail(...)`. The second appends strerror(number). */
#define fail(...) (error_set(__VA_ARGS__), error_false())
#define fail_errno(...) (error_set_errno(__VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

/* Turns an outcome into what a public function returns, and names `path` in a failure. */
bsb_status error_report(bool ok, const char *path);

/* Fails with BSB_EINVAL if a required argument is NULL. */
static inline bool given(const void *argument, const char *name)
{
    return argument || fail(BSB_EINVAL, "%s is NULL", name);
}
