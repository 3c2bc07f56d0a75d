#include "base/watchdog.h"

#include "base/io.h"

#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
enum { IS_ON = false };
#else
enum { IS_ON = true };
#endif

enum { LOOK_US = 50000, USUAL_SECONDS = 5, HURRIED_SECONDS = 2, STACK_BYTES = 64 << 10 };
enum { MAX_SEGMENTS = 8, MAX_FRAMES = 64 };
#define FILE_BYTES_PER_SECOND 100e6
#define STEP_BYTES 200e6

static const char *network;
static char *shown_network;
static _Atomic(watchdog_ending *) ending;
static _Atomic unsigned seconds = USUAL_SECONDS;
static atomic_bool is_hurried;

const char *watchdog_report(const char *cause)
{
    static char line[2048];
    const char *parts[] = {shown_network, ": the HDF5 library ", cause,
                           ", so the file is probably damaged; run bsbfs check on it"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_strlcat(line, parts[i], sizeof line);
    const struct iovec pieces[] = {{"bsbfs: ", 7}, {line, strlen(line)}, {"\n", 1}};
    (void)!writev(STDERR_FILENO, pieces, G_N_ELEMENTS(pieces));
    return line;
}

static void end(const char *cause)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&has_begun))
        pause();
    watchdog_ending *own = ending;
    if (own)
        own(cause);
    watchdog_report(cause);
    _exit(EXIT_FAILURE);
}

/* Where the code of HDF5 lies. */
static struct {
    uintptr_t start, size;
} hdf5_code[MAX_SEGMENTS];
static size_t hdf5_segments;

static int note_hdf5(struct dl_phdr_info *object, size_t size, void *user)
{
    const char *name = strrchr(object->dlpi_name, '/');
    for (size_t i = 0; name && strstr(name, "hdf5") && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && hdf5_segments < MAX_SEGMENTS) {
            hdf5_code[hdf5_segments].start = object->dlpi_addr + segment->p_vaddr;
            hdf5_code[hdf5_segments++].size = segment->p_memsz;
        }
    }
    return 0;
}

static bool is_inside_hdf5(void)
{
    void *frames[MAX_FRAMES];
    for (int i = backtrace(frames, MAX_FRAMES); i-- > 0;)
        for (size_t k = 0; k < hdf5_segments; k++)
            if ((uintptr_t)frames[i] - hdf5_code[k].start < hdf5_code[k].size)
                return true;
    return false;
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    bool was_sent = info->si_code <= 0 && info->si_pid != getpid();
    if (!was_sent && is_inside_hdf5())
        end("crashed");
    signal(number, SIG_DFL);
    raise(number);
}

/* Nothing here allocates, as a loop may be inside malloc. */
static double resident_bytes(void)
{
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    (void)!read(fd, text, sizeof text - 1);
    close(fd);
    return (double)strtoull(text + strcspn(text, " "), NULL, 10) * (double)sysconf(_SC_PAGESIZE);
}

static void *watch(void *unused)
{
    uint64_t watched = 0;
    int64_t first_ns = 0;
    double first_bytes = 0;
    for (;; g_usleep(LOOK_US)) {
        int64_t ns;
        uint64_t step = bsb_hdf5_step(&ns);
        struct stat file = {0};
        if (!step)
            continue;
        if (step != watched) {
            watched = step;
            first_ns = ns;
            first_bytes = resident_bytes();
            continue;
        }
        stat(network, &file);
        double limit =
            is_hurried ? HURRIED_SECONDS : seconds + (double)file.st_size / FILE_BYTES_PER_SECOND;
        if ((double)(ns - first_ns) / 1e9 > limit)
            end("did not come to an end");
        if (resident_bytes() - first_bytes > STEP_BYTES + 2 * (double)file.st_size)
            end("asked for far too much memory");
    }
    return NULL;
}

void watchdog_add_thread(void)
{
    static _Thread_local char stack[STACK_BYTES];
    static _Thread_local bool has_stack;
    if (IS_ON && !has_stack)
        has_stack = sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0;
}

void watchdog_start(const char *path)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static pid_t watched_process;
    if (!IS_ON || watched_process == getpid())
        return;
    watched_process = getpid();
    if (!network) {
        network = path_absolute(path);
        shown_network = one_line(path);
        dl_iterate_phdr(note_hdf5, NULL);
        /* The first call loads the unwinder, which a signal handler must not do. */
        backtrace(&(void *){NULL}, 1);
    }
    watchdog_add_thread();
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(
            crashes[i],
            &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_ONSTACK | SA_SIGINFO},
            NULL);
    /* Its thread must not take a signal that is meant for the program. */
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void watchdog_set_ending(watchdog_ending *new_ending)
{
    ending = new_ending;
}

void watchdog_set_seconds(unsigned new_seconds)
{
    seconds = new_seconds;
}

void watchdog_hurry(void)
{
    is_hurried = true;
}
