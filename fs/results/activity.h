/* What the recorded cells of a run did. It follows from the results file alone.
 *
 * A cell's spikes are those of all trains that recorded it. Two devices can have the same spike,
 * and so can two checkpoints, as BSB's NEST recorder stores all spikes so far at each. Such a spike
 * counts once. Where one train has it several times, as a parrot neuron's can, each of those
 * counts.
 */
#pragma once

#include "results/recorded.h"

/* It takes one pass over the spikes, and is then kept while the file is unchanged. `sorted` is for
 * activity_spikes. This needs no scope, and the caller should leave its own if it can. Fails with
 * ESTALE if the file has changed. */
struct activity *activity_get(struct view *view, const struct run *run, bool sorted);
void activity_unref(struct activity *activity);

typedef struct activity Activity;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Activity, activity_unref)

/* What it should count for in a cache. */
size_t activity_bytes(const struct activity *activity);

/* A group's spikes from `from_ms` up to but without `to_ms`, by time and then by id. They last as
 * long as the activity, which must be sorted. */
struct spikes activity_spikes(const struct activity *activity, const struct cell_group *group,
                              double from_ms, double to_ms);

/* Gives every spike once, and each cell's in order. It sorts nothing. */
bool activity_each_spike(const struct activity *activity, spikes_fn *take, void *user);
