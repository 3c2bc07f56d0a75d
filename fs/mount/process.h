/* What /proc says of the thread behind a request. Where it cannot see that, all are false. None of
 * this ever decides that data is complete. */
#pragma once

#include <stdbool.h>
#include <sys/wait.h>

/* The id of its process, or 0 if it cannot be seen, as from inside a container. */
pid_t process_of(pid_t thread);

/* Whether a signal waits that will end it. Ctrl-C counts also where it is caught. */
bool process_has_fatal_signal(pid_t thread);

/* As waitpid will give it, if the thread is exiting. Otherwise 0. */
int process_exit_status(pid_t thread);

static inline bool process_was_killed(pid_t thread)
{
    int status = process_exit_status(thread);
    return WIFSIGNALED(status);
}

/* Programs that need more of a generated file than it can give to all. */
enum program {
    PROGRAM_ANY,
    PROGRAM_REPLACES, /* removes a file, and then makes it again */
    PROGRAM_VERIFIES, /* removes its copy of a file if the size or the bytes differ */
};
enum program process_program(pid_t thread);
