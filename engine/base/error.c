#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local struct error current;

struct error *error_current(void)
{
    return &current;
}

const char *bsb_error_message(void)
{
    return current.message;
}

void error_set(bsb_status status, const char *format, ...)
{
    struct error error = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    /* Names come from users and files, and a message is one line. */
    for (char *c = error.message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    current = error;
}

bsb_status bsb_error_set(bsb_status status, const char *message)
{
    error_set(status, "%s", message ? message : "");
    return status;
}

static bsb_status status_of(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return BSB_ENOFILE;
    case EACCES:
    case EPERM:
    case EROFS:
        return BSB_EACCES;
    case EEXIST:
        return BSB_EEXIST;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return BSB_ENOSPC;
    case ENOMEM:
        return BSB_ENOMEM;
    case EISDIR:
        return BSB_ENOTHDF5;
    default:
        return BSB_EIO;
    }
}

void error_set_errno(int number, const char *format, ...)
{
    char action[ERROR_MESSAGE_SIZE];
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    error_set(status_of(number), "%s: %s", action, strerror_r(number, cause, sizeof cause));
}

bsb_status error_report(bool ok, const char *path)
{
    if (ok)
        return BSB_OK;
    if (path)
        error_set(current.status, "%s: %s", path, current.message);
    return current.status;
}
