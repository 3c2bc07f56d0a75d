/* The table of commands, and the help that is made of it. */
#pragma once

#include "cli/command.h"

struct verb {
    const char *name, *usage, *summary;
    int least, most;     /* operands after the network */
    const char *options; /* besides -o */
    int (*run)(const struct command *command);
    const char *details;
};

/* Mounting is the command that is not named on the command line. */
extern const struct verb *const mount_verb;

/* NULL if there is none. */
const struct verb *verb_find(const char *name);
/* The name that a word may be a slip for, or NULL. */
const char *verb_suggest(const char *word);

/* As in "bsbfs ls NETWORK [PATH]". */
char *verb_usage(const struct verb *verb);
/* Of one command, or with NULL of all. */
void verb_print_help(const struct verb *verb);
