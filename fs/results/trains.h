/* The spikes of a run as its trains have them: in any order, and perhaps more than once. */
#pragma once

#include "results/recorded.h"

/* Times that are closer than this differ only by having been stored in different units. */
#define SAME_TIME_MS 1e-6

/* Two trains that have a cell's spike within this of each other have the same one. */
static inline double trains_tolerance_ms(const struct activity *activity, double time_ms)
{
    return SAME_TIME_MS + 2 * activity->rounding * fabs(time_ms);
}

/* Gives an activity its groups, its cells with their recorded time, and its rosters. */
bool trains_find_cells(struct activity *activity);

/* Whether no device recorded the cell at some time between its last spike and this one. */
bool trains_have_gap(const struct activity *activity, struct spike spike);

/* Train by train, a batch at a time. */
bool trains_read(const struct activity *activity, spikes_fn *take, void *user);
