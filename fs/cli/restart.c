#include "cli/restart.h"

#include "base/hash.h"
#include "base/watchdog.h"

#include <sys/mman.h>
#include <unistd.h>

#define VARIABLE "BSBFS_RESTARTS_FD"

/* A check takes many short steps, and may meet the same loop in each. */
enum { STEP_SECONDS = 1 };

static struct restarts *shared;
static char **arguments, **environment;
/* The hash of a path and of how often it was entered before, or 0 before the first. */
static _Atomic uint64_t step;
static GHashTable *entered;

static void start_again(const char *cause)
{
    struct setback *setback = &shared->setbacks[shared->count++];
    setback->step = step;
    g_strlcat(setback->cause, "that the HDF5 library ", sizeof setback->cause);
    g_strlcat(setback->cause, cause, sizeof setback->cause);
    g_strlcat(setback->cause, " on it or on a part of it", sizeof setback->cause);
    watchdog_exec("/proc/self/exe", arguments, environment);
}

struct restarts *restarts_begin(const struct command *command)
{
    const char *inherited = g_getenv(VARIABLE);
    int fd = inherited ? (int)g_ascii_strtoll(inherited, NULL, 10) : memfd_create("restarts", 0);
    shared = inherited || ftruncate(fd, sizeof *shared) == 0
                 ? mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                 : MAP_FAILED;
    if (shared == MAP_FAILED) {
        (void)fail_errno("cannot get shared memory");
        return NULL;
    }
    g_autofree char *number = g_strdup_printf("%d", fd);
    arguments = command->arguments;
    environment = g_environ_setenv(g_get_environ(), VARIABLE, number, true);
    entered = g_hash_table_new(NULL, NULL);
    watchdog_set_seconds(STEP_SECONDS);
    /* A repair that is cut short is rolled back, and must not be tried around the damage. */
    if (!command->repair && shared->count < MAX_RESTARTS)
        watchdog_set_ending(start_again);
    return shared;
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
