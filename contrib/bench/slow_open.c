/* For LD_PRELOAD: opening a file whose name ends in .hdf5 takes 20 ms longer, as on a cluster. */
#undef _FILE_OFFSET_BITS // NOLINT(clang-diagnostic-reserved-macro-identifier)
#undef _FORTIFY_SOURCE   // NOLINT(clang-diagnostic-reserved-macro-identifier)

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <unistd.h>

enum { DELAY_US = 20000 };

static int open_slowly(const char *name, const char *path, int flags, va_list rest)
{
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    if (fnmatch("*.hdf5", path, 0) == 0)
        usleep(DELAY_US);
    return ((typeof(&open))dlsym(RTLD_NEXT, name))(path, flags, mode);
}

#define SLOW(name)                                                                                 \
    int name(const char *path, int flags, ...)                                                     \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        int fd = open_slowly(#name, path, flags, rest);                                            \
        va_end(rest);                                                                              \
        return fd;                                                                                 \
    }

SLOW(open)
SLOW(open64)
