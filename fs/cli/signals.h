/* Ctrl-C and its kin, for a command that has something to undo before it ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Once each, so that a second Ctrl-C ends the program wherever it is. */
void signals_catch(void);
/* A bsb_cancel_handler. */
bool signals_caught(void *user);
/* Ends the program by the signal that was caught, if any, so that a shell loop stops too. */
void signals_raise(void);
/* Waits for a child, which is sent any that this process catches meanwhile. */
bool signals_await(pid_t child, int *status);
