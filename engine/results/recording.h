/* Spike trains and signals, with BSB's annotations. */
#pragma once

#include "results/nix.h"

/* Where the numbers of a recording lie. */
struct recording {
    bsb_recording described;
    /* Of a spike train: */
    struct array times;
    double unit_ms;
    struct array targets; /* empty if there is just one */
    bool has_senders;     /* those are the ids of the targets, which ascend, and no indices */
    /* Of a signal: */
    const struct array *channels;
    int64_t written; /* its place in the order in which they were stored */
};

bool train_describe(struct nix *nix, hid_t group, struct recording *train);
/* Its channels are the members STEM0, STEM1 and so on of `arrays`. */
bool signal_describe(struct nix *nix, hid_t arrays, const char *stem, size_t channels,
                     struct recording *signal);
