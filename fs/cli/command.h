/* The commands of the bsbfs program. Each returns its exit status. */
#pragma once

#include "view/view.h"

enum { EXIT_USAGE = 2 };

struct command {
    const char *network; /* as the user wrote it */
    char **operands;     /* those after it, then NULL */
    bool append, update, replace, renumber, force, dry_run;
    bool repair, compress, json, foreground;
    GPtrArray *skipped;                                /* the names of columns, as char * */
    GPtrArray *boxes, *types, *drops, *dropped_labels; /* as they were given, as char * */
    char *chunk_size;
    char *socket, *cell, *run;
    unsigned port; /* 0 for any free one */
    bool until_eof, no_browser;
    GPtrArray *fuse_options;
    bool writable, nosync, direct_io, lazy_sizes;
    unsigned timeout_ms;
    char *staging;
    GPtrArray *results; /* absolute paths, as char * */
    bool trust_results;
};

/* An engine for the network, with the user's options. NULL on failure. */
bsb_engine *command_open(const struct command *command, bool writes);

/* The same as a view, of a file that has been recognised. */
struct view *command_view(const struct command *command, bool writes, bool pinned);
/* For a command that changes the network, and so must not fail because another one does. */
struct view *command_view_to_change(const struct command *command);

/* A descriptor for a file, where - is standard input. Returns -1 on failure. */
int command_input(const char *file);

/* Prints one line, and returns EXIT_USAGE. */
int command_misused(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the current failure as one line, and returns EXIT_FAILURE. `path` may be NULL. */
int command_fail(const struct command *command, const char *path);

int command_mount(const struct command *command);
int command_info(const struct command *command);
int command_ls(const struct command *command);
int command_cat(const struct command *command);
int command_get(const struct command *command);
int command_serve(const struct command *command);
int command_show(const struct command *command); /* bsbfs view */
int command_put(const struct command *command);
int command_mv(const struct command *command);
int command_rm(const struct command *command);
int command_add_set(const struct command *command);
int command_create(const struct command *command);
int command_diff(const struct command *command);
int command_extract(const struct command *command);
int command_check(const struct command *command);
int command_compact(const struct command *command);
