/* What /proc says of the thread behind a request. Where it cannot see that, all are false. None of
 * this ever decides that data is complete. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a signal waits that will end it. Ctrl-C counts also where it is caught. */
bool process_has_fatal_signal(pid_t thread);

/* Whether it is exiting, and a signal is the cause. */
bool process_was_killed(pid_t thread);

/* Whether it is one of the programs that replace a file by removing it and making it again. */
bool process_unlinks_to_replace(pid_t thread);
