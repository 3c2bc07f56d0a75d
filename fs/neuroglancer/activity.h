/* What a run adds to the view. Only a run that is joined to the network has a folder here. */
#pragma once

#include "neuroglancer/roster.h"
#include "results/activity.h"
#include "view/generator.h"

#define RATE_PROPERTY "rate_hz"
#define RATE_DESCRIPTION "Spikes per second of the recorded time"

/* `activity` is NULL for a node that is not below a run's folder. */
typedef bool activity_print_fn(struct scope *scope, const struct node *node,
                               const struct activity *activity, GString *out);

/* For a generate_fn. Below a run's folder the file is rendered, as its activity takes a pass. */
bool generate_printed(struct scope *scope, const struct node *node, struct source *source,
                      activity_print_fn *print, bool sorts_spikes);

/* The run of that name, or with NULL the latest that is joined and has spike trains. Fails with
 * ENOENT, and says why, if the name is unknown, or if there are runs and none of those can be
 * shown. */
bool run_choose(struct scope *scope, const char *name, struct run **run);

/* NaN for a cell that was not recorded. */
double segment_rate_hz(const struct roster *roster, const struct activity *activity,
                       uint64_t segment);
