/* The rates of a run by type and by label, in rates.csv and wherever people read them. */
#pragma once

#include "format/printers/text.h"
#include "results/runs.h"
#include "view/generator.h"

/* For a render_fn. A row for each type, and after it one for each label of its recorded cells. */
GArray *rates_get(struct scope *scope, struct content *content, const struct run *run);

/* A list of objects, with the columns of rates.csv. */
cJSON *rates_json(const GArray *rates);
void rates_put_table(GString *out, const GArray *rates, const struct run *run, table_fn *put);

/* Appends the spikes and the cells of all types. */
void rates_put_totals(GString *out, const GArray *rates, const struct run *run);
