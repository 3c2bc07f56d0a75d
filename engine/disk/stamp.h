/* Tells whether a file may have changed between two holds of its lock.
 *
 * Every commit of this library gives the superblock another commit mark, and HDF5 erases the mark
 * when any other program opens the file for writing. So a stamp with a mark differs after any
 * write. One without is trusted only once the file system's clock has moved on. */
#pragma once

#include "bsbstore.h"

struct stamp {
    uint64_t identity, size;
    int64_t mtime_ns, ctime_ns;
    /* Where the caller has read the superblock: its hash, and its commit mark or 0. */
    uint64_t superblock, commit_mark;
};

bool stamp_take(int fd, struct stamp *stamp);

struct stamp_history {
    struct stamp last;
    int64_t first_seen_ns;
    bool settled; /* any later write must give another stamp */
    bool is_own;  /* it is that of a commit by this engine */
    uint64_t generation;
};

/* Call both with the lock held: just after taking it, and just before letting go. */
uint64_t stamp_arrive(struct stamp_history *history, const struct stamp *stamp);
void stamp_leave(struct stamp_history *history, uint64_t generation);
/* For a write of our own. */
void stamp_forget(struct stamp_history *history);
/* For one that has left a commit mark, with the lock still held. Gives the new generation. */
uint64_t stamp_note_own(struct stamp_history *history, const struct stamp *stamp);
bool stamp_is_own(const struct stamp_history *history, const struct stamp *stamp);
