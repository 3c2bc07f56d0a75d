#include "cli/restart.h"

#include "base/hash.h"
#include "base/watchdog.h"
#include "cli/signals.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A check takes many short steps, and may meet the same loop in each. */
enum { STEP_SECONDS = 1 };

static struct restarts *shared;
/* The hash of a path and of how often it was entered before, or 0 before the first. */
static _Atomic uint64_t step;
static GHashTable *entered;

static void note_setback(const char *cause)
{
    struct setback *setback = &shared->setbacks[shared->count++];
    setback->step = step;
    g_strlcat(setback->cause, "that the HDF5 library ", sizeof setback->cause);
    g_strlcat(setback->cause, cause, sizeof setback->cause);
    g_strlcat(setback->cause, " on it or on a part of it", sizeof setback->cause);
    _exit(EXIT_FAILURE);
}

/* A parent that is killed takes its child along. That is safe, as it only reads. */
static void begin_child(const struct command *command, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    watchdog_start(command->network);
    if (shared->count < MAX_RESTARTS)
        watchdog_set_ending(note_setback);
}

int restarts_supervise(const struct command *command, supervised_fn *run)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED && !fail_errno("cannot get shared memory"))
        return command_fail(command, NULL);
    entered = g_hash_table_new(NULL, NULL);
    watchdog_set_seconds(STEP_SECONDS);
    /* A repair that is cut short is rolled back, and must not be tried around the damage. */
    if (command->repair)
        return run(command, shared);
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    int status;
    unsigned setbacks;
    do {
        setbacks = shared->count;
        pid_t child = fork();
        if (child == 0) {
            begin_child(command, parent);
            return run(command, shared);
        }
        if (child < 0 || !signals_await(child, &status)) {
            (void)fail_errno("cannot start a process");
            return command_fail(command, NULL);
        }
    } while (shared->count > setbacks);
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

const char *restarts_enter(const char *path, void *user)
{
    uint64_t hash = hash_text(0, path);
    while (!g_hash_table_add(entered, GSIZE_TO_POINTER(hash)))
        hash = hash_number(hash, 0);
    step = hash;
    for (unsigned i = 0; i < shared->count; i++)
        if (shared->setbacks[i].step == hash)
            return shared->setbacks[i].cause;
    return NULL;
}

bool restarts_may_go_on(const struct restarts *restarts)
{
    const struct setback *last = &restarts->setbacks[MAX(restarts->count, 1) - 1];
    if (restarts->count && !last->step)
        return fail(EIO, "it cannot be opened: found %s", last->cause);
    return restarts->count < MAX_RESTARTS ||
           fail(EIO, "it is too damaged to check to the end: HDF5 has failed %d times",
                MAX_RESTARTS);
}
