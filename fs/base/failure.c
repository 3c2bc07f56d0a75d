#include "base/failure.h"

#include <string.h>

static _Thread_local struct failure current;
static char network_prefix[PATH_MAX + 2];

struct failure *failure_current(void)
{
    return &current;
}

void failure_set(int code, const char *format, ...)
{
    struct failure next = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    current = next;
}

void failure_set_network(const char *path)
{
    g_snprintf(network_prefix, sizeof network_prefix, "%s: ", path);
}

void failure_from_engine(bsb_status status)
{
    static const int codes[] = {
        [BSB_EINVAL] = EINVAL,  [BSB_ERANGE] = EINVAL, [BSB_ELIMIT] = EINVAL,
        [BSB_ENOENT] = ENOENT,  [BSB_EEXIST] = EEXIST, [BSB_EINUSE] = EBUSY,
        [BSB_ENOFILE] = ENOENT, [BSB_EACCES] = EACCES, [BSB_EREADONLY] = EROFS,
        [BSB_EBUSY] = EBUSY,    [BSB_EINTR] = EINTR,   [BSB_ENOSPC] = ENOSPC,
        [BSB_ENOMEM] = ENOMEM,
    };
    const char *message = bsb_error_message();
    if (g_str_has_prefix(message, network_prefix))
        message += strlen(network_prefix);
    failure_set(status < G_N_ELEMENTS(codes) && codes[status] ? codes[status] : EIO, "%s", message);
    current.is_damage = status == BSB_ECORRUPT;
    current.is_passing = status == BSB_EBUSY || status == BSB_EINTR;
}

char *one_line(const char *text)
{
    GString *line = g_string_new(NULL);
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            g_string_append_printf(line, "\\x%02x", (unsigned)*text);
        else
            g_string_append_c(line, *text);
    return g_string_free(line, false);
}
