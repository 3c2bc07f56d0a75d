/* Ctrl-C and its kin, for a command that has something to undo before it ends. */
#pragma once

#include <stdbool.h>

/* Once each, so that a second Ctrl-C ends the program wherever it is. */
void signals_catch(void);
/* A bsb_cancel_handler. */
bool signals_caught(void *user);
/* Ends the program by the signal that was caught, if any, so that a shell loop stops too. */
void signals_raise(void);
