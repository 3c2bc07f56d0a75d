/* The probability that two cells are connected, by the distance between their somata. */
#pragma once

#include "census/wiring.h"

enum { MAX_DISTANCE_BINS = 30 };

/* Immutable, and counted as GLib's atomic boxes are. */
struct distances {
    uint64_t width_um;
    size_t bins; /* none if no connected pair has a distance */
    uint64_t connected[MAX_DISTANCE_BINS], possible[MAX_DISTANCE_BINS];
    bool is_sampled; /* `possible` is an estimate */
};

/* For a render_fn. Files share it for as long as the network is unchanged. */
struct distances *distances_get(struct scope *scope, struct content *content, const char *tag);

typedef struct distances Distances;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Distances, g_atomic_rc_box_release)
