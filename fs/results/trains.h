/* The spikes of a run as its trains have them: in any order, and perhaps more than once. */
#pragma once

#include "results/recorded.h"

/* Times that are closer than this differ only by having been stored in different units. */
#define SAME_TIME_MS 1e-6

/* How far a stored time can be from the true one. A change of unit rounds it again. */
static inline double time_tolerance_ms(double rounding, double time_ms)
{
    return SAME_TIME_MS + 4 * rounding * fabs(time_ms);
}

/* Whether this is the spike that a train has of the same cell at an earlier or equal time. */
bool trains_repeat(const struct activity *activity, uint32_t train, double time_ms,
                   struct spike spike);

/* Gives an activity its groups, its cells with their recorded time, and its rosters. */
bool trains_find_cells(struct activity *activity);

/* Whether no device recorded the cell at some time between its last spike and this one. */
bool trains_have_gap(const struct activity *activity, struct spike spike);

/* Train by train, a batch at a time. */
bool trains_read(const struct activity *activity, spikes_fn *take, void *user);
