/* FUSE sends the same flush for every close of a descriptor. Whether the writer is done decides
 * what a last line without an ending is, and whether a file that was only truncated is meant to be
 * empty. /proc can tell. Where it does not, the answer is CLOSING_LAST. */
#pragma once

#include <sys/types.h>

enum closing {
    CLOSING_LAST,
    CLOSING_SHARED, /* the process or its parent still has the file open for writing */
    CLOSING_KILLED, /* the process is dying of a signal */
};

enum closing closing_of(pid_t pid, const char *absolute_path);
