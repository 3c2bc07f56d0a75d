/* A run's spikes in order, each once. They lie in a nameless file in the staging directory, at 16
 * bytes for each that is stored, so that the kernel decides how many of them are in memory. */
#pragma once

#include "results/recorded.h"

struct sorted_spikes {
    struct spike *all;
    size_t bytes;
    struct spikes of_groups[];
};

struct sorted_spikes *spikes_sort(const struct activity *activity);
void sorted_spikes_free(struct sorted_spikes *sorted);
