#include "h5/library.h"

#include "base/util.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* Readers hold it for less time than it takes to fall asleep, so a thread first spins for it. */
static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

/* A thread-safe HDF5 has an error stack and a printer for each thread. */
#ifdef H5_HAVE_THREADSAFE
#define PER_ERROR_STACK _Thread_local
#else
#define PER_ERROR_STACK
#endif

/* The program's own error printer, which is off while any of its threads is inside or paused. */
static PER_ERROR_STACK struct {
    unsigned threads;
    H5E_auto2_t print;
    void *argument;
} silence;

static _Thread_local struct error blamed;

/* Written under the mutex, and read without it. The step is odd while a thread is inside. */
static _Atomic uint64_t step;
static _Atomic clockid_t clock_inside;

void h5_step(void)
{
    step += 2;
}

uint64_t bsb_hdf5_step(int64_t *cpu_ns)
{
    uint64_t seen = step;
    struct timespec time;
    if (seen % 2 == 0 || !cpu_ns || clock_gettime(clock_inside, &time) != 0 || step != seen)
        return 0;
    *cpu_ns = (int64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
    return seen;
}

void h5_pause(void)
{
    step += 1;
    pthread_mutex_unlock(&mutex);
}

void h5_resume(void)
{
    clockid_t clock = CLOCK_THREAD_CPUTIME_ID;
    pthread_getcpuclockid(pthread_self(), &clock);
    pthread_mutex_lock(&mutex);
    atomic_store_explicit(&clock_inside, clock, memory_order_relaxed);
    step += 1;
}

void h5_enter(void)
{
    h5_resume();
    blamed.status = BSB_OK;
    if (silence.threads++ == 0) {
        H5Eget_auto2(H5E_DEFAULT, &silence.print, &silence.argument);
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    }
}

void h5_leave(void)
{
#ifdef H5_HAVE_THREADSAFE
    /* Errors that a thread leaves behind keep HDF5 from closing, and it complains at exit. */
    H5Eclear2(H5E_DEFAULT);
#endif
    if (--silence.threads == 0)
        H5Eset_auto2(H5E_DEFAULT, silence.print, silence.argument);
    h5_pause();
}

void h5_blame_current_error(void)
{
    blamed = *error_current();
}

static herr_t take_innermost(unsigned depth, const H5E_error2_t *entry, void *result)
{
    struct error *cause = result;
    if (depth == 0 && entry->desc)
        snprintf(cause->message, sizeof cause->message, "%s", entry->desc);
    if (entry->min_num == H5E_TRUNCATED)
        cause->status = BSB_ETRUNCATED;
    return 0;
}

void h5_error(const char *format, ...)
{
    char action[ERROR_MESSAGE_SIZE];
    struct error cause = blamed;
    blamed.status = BSB_OK;
    if (cause.status == BSB_OK) {
        cause = (struct error){BSB_ECORRUPT, "unexpected type or shape"};
        H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    error_set(cause.status, "%s: %s", action, cause.message);
}

/* HDF5 has verified the checksum of such a header by the time that it decodes a message. */
static bool header_has_checksum(hid_t parent, const char *path)
{
#if H5_VERSION_GE(1, 12, 0)
    H5O_native_info_t info;
    herr_t status =
        H5Oget_native_info_by_name(parent, path, &info, H5O_NATIVE_INFO_HDR, H5P_DEFAULT);
#else
    H5O_info_t info;
    herr_t status = h5_get_info(parent, path, &info, H5O_INFO_HDR, H5P_DEFAULT);
#endif
    return status >= 0 && info.hdr.version >= 2;
}

static const char later_format[] = " was written by a later HDF5";

void h5_open_error(hid_t parent, const char *path)
{
    h5_error("cannot open %s", path);
    struct error cause = *error_current();
    const char *after_path =
        cause.message + strnlen(cause.message, strlen("cannot open ") + strlen(path));
    bool is_unknown = cause.status == BSB_ECORRUPT && strstr(after_path, "version number");
    if (!is_unknown || !header_has_checksum(parent, path)) {
        *error_current() = cause;
        return;
    }
    unsigned version[3] = {0};
    H5get_libversion(&version[0], &version[1], &version[2]);
    error_set(BSB_EVERSION,
              "%s%s, in a form that HDF5 %u.%u.%u cannot read; build against a later one", path,
              later_format, version[0], version[1], version[2]);
}

bool h5_error_is_later_format(void)
{
    return error_current()->status == BSB_EVERSION &&
           strstr(error_current()->message, later_format);
}

const char *h5_path(hid_t object)
{
    static char path[ERROR_MESSAGE_SIZE];
    hid_t errors = H5Eget_current_stack();
    if (H5Iget_name(object, path, sizeof path) <= 0)
        snprintf(path, sizeof path, "an object");
    H5Eset_current_stack(errors);
    return path;
}

void h5_cleanup(const hid_t *id)
{
    if (*id <= 0)
        return;
    h5_step();
    H5Idec_ref(*id);
}
