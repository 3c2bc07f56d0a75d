#include "base/watchdog.h"

#include "base/failure.h"

#include <fcntl.h>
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
#define FILE_BYTES_PER_SECOND 100e6
#define STEP_BYTES 200e6

static const char *network;
static char *shown_network;
static sigset_t first_mask;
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

void watchdog_exec(const char *program, char *const *arguments, char *const *environment)
{
    pthread_sigmask(SIG_SETMASK, &first_mask, NULL);
    execve(program, arguments, environment);
    _exit(EXIT_FAILURE);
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

static void on_crash(int number)
{
    end("crashed");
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
        network = g_canonicalize_filename(path, NULL);
        shown_network = one_line(path);
        pthread_sigmask(SIG_SETMASK, NULL, &first_mask);
    }
    watchdog_add_thread();
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK},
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
