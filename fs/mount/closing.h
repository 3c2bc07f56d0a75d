/* FUSE sends the same flush for every close of a descriptor. Whether the writer is done decides
 * what a last line without an ending is, and whether a file that was only truncated is meant to be
 * empty. /proc can tell. Where it does not, a close counts as the last. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct closing {
    bool shared; /* the process or its parent still has the file open for writing */
    bool synced; /* it is an fsync, and no close at all */
    bool killed; /* the process is dying of a signal */
};

struct closing closing_of(pid_t pid, const char *absolute_path);
