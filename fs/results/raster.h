#pragma once

#include "results/runs.h"
#include "view/generator.h"

/* For a render_fn: appends the run's picture. */
bool run_plot(struct scope *scope, struct content *content, const struct run *run, GString *out);
