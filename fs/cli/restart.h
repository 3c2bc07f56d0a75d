/* How `bsbfs check` outlives the HDF5 library. It runs in a child. When the watchdog ends that,
 * another is started, which leaves out the step at which it happened. */
#pragma once

#include "cli/command.h"

enum { MAX_RESTARTS = 32 };

struct restarts {
    uint64_t findings; /* printed so far, by any run */
    double share;      /* of the work that has been shown as done */
    unsigned count;
    struct setback {
        uint64_t step;
        char cause[104];
    } setbacks[MAX_RESTARTS];
};

typedef int supervised_fn(const struct command *command, struct restarts *restarts);

/* Gives the exit status of the last run, or ends by its signal. All runs share `restarts`. */
int restarts_supervise(const struct command *command, supervised_fn *run);

/* As bsb_check_options' `enter`. */
const char *restarts_enter(const char *path, void *user);

/* Fails if restarting has no point: HDF5 failed before the first step, or has failed too often. */
bool restarts_may_go_on(const struct restarts *restarts);
