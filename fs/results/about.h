/* A run as people and programs are told of it. */
#pragma once

#include "results/runs.h"

/* Its name, its file, its duration and its join. */
cJSON *run_json(const struct run *run);

/* One line, without its end: the run's name, its duration, its spikes and its cells. */
void run_put_totals(GString *out, const struct run *run, const GArray *rates);
/* What a reader must know about the run's join, or NULL. */
char *run_describe_join(const struct run *run);
/* Both of those, and the table of its rates. */
void run_put_text(GString *out, const struct run *run, const GArray *rates);
