/* The spikes of a run as its trains have them: in any order, and perhaps more than once. */
#pragma once

#include "results/recorded.h"

/* Two trains that have a cell's spike within this of each other have the same one. They can differ
 * at all only by being stored in different units. */
#define SAME_TIME_MS 1e-6

/* Gives an activity its groups, its cells with their recorded time, and its rosters. */
bool trains_find_cells(struct activity *activity);

/* Train by train, a batch at a time. */
bool trains_read(const struct activity *activity, spikes_fn *take, void *user);
