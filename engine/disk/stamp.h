/* Tells from a file's metadata whether it may have changed between two holds of its lock. */
#pragma once

#include "bsbstore.h"

struct stamp {
    uint64_t identity, size;
    int64_t mtime_ns, ctime_ns;
    uint64_t superblock; /* its hash, where the caller has read it */
};

bool stamp_take(int fd, struct stamp *stamp);

struct stamp_history {
    struct stamp last;
    int64_t first_seen_ns;
    bool settled; /* any later write must give another stamp */
    uint64_t generation;
};

/* Call both with the lock held: just after taking it, and just before letting go. */
uint64_t stamp_arrive(struct stamp_history *history, const struct stamp *stamp);
void stamp_leave(struct stamp_history *history, uint64_t generation);
/* For a write of our own. */
void stamp_forget(struct stamp_history *history);
