/* How `bsbfs check` outlives the HDF5 library. When the watchdog barks, the program starts itself
 * again in the same process, and leaves out the step at which that happened. What one run must tell
 * the next lies in a nameless file that both map. */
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

/* Sets the watchdog's ending, and gives what earlier runs have left. NULL on failure. */
struct restarts *restarts_begin(const struct command *command);

/* As bsb_check_options' `enter`. */
const char *restarts_enter(const char *path, void *user);

/* Fails if restarting has no point: HDF5 failed before the first step, or has failed too often. */
bool restarts_may_go_on(const struct restarts *restarts);
