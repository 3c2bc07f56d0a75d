/* One wait for locks: every level of locking shares its deadline. */
#pragma once

#include "bsbstore.h"

struct wait {
    unsigned timeout_ms;
    bsb_cancel_handler *cancel;
    void *user;
    int64_t started_ns; /* 0 until something had to wait */
    int64_t spent_ns;   /* of the timeout, before this wait */
    unsigned pauses;
};

/* Called between two tries. Fails with BSB_EBUSY or BSB_EINTR; `holder` ends "locked by ...". */
bool wait_go_on(struct wait *wait, const char *holder);
/* The same, and then sleeps for a millisecond. */
bool wait_pause(struct wait *wait, const char *holder);
int64_t wait_elapsed_ns(const struct wait *wait);

/* A pause between two looks at other ranks, which grows with the time waited, to a millisecond. */
void back_off(int64_t waited_ns);
