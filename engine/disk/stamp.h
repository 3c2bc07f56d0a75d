/* Tells from a file's metadata whether it may have changed between two holds of its lock. */
#pragma once

#include "bsbstore.h"

struct stamp {
    uint64_t identity, size;
    int64_t mtime_ns, ctime_ns;
    uint64_t superblock; /* its hash, where the caller has read it */
};

bool stamp_take(int fd, struct stamp *stamp);

/* Gives the file a time of modification that differs from its time of change. A write makes the two
 * equal, so it shows however soon it comes. Only the file's owner may. It records no error. */
bool stamp_seal(int fd);

struct stamp_history {
    struct stamp last;
    int64_t first_seen_ns;
    bool settled; /* any later write must give another stamp */
    bool sealed;  /* by a commit of our own, which makes that certain */
    uint64_t generation;
};

/* Call both with the lock held: just after taking it, and just before letting go.
 * `is_settled` says that the stamp is known to be, so that the clock need not show it. */
uint64_t stamp_arrive(struct stamp_history *history, const struct stamp *stamp);
void stamp_leave(struct stamp_history *history, uint64_t generation, bool is_settled);
/* For a write of our own. */
void stamp_forget(struct stamp_history *history);
/* For one that has been sealed since, with the lock still held. Gives the new generation. */
uint64_t stamp_note_seal(struct stamp_history *history, const struct stamp *stamp);
bool stamp_is_sealed(const struct stamp_history *history, const struct stamp *stamp);
