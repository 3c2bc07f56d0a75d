/* What the files of summary/ share, and what `bsbfs info` takes from them. */
#pragma once

#include "census/census.h"
#include "format/json_value.h"
#include "format/printers/text.h"

generate_fn generate_summary_json;

/* ---- summary_text.c: the census for people ---- */

#define DAMAGE_NOTE ", not counting what is damaged"

enum subject { OF_TYPES, OF_LABELS, OF_SETS, SUBJECTS };

void put_totals(GString *out, const struct census *census);
void put_tables(GString *out, const struct census *census, enum subject subject, table_fn *put);
void print_summary_text(GString *out, const struct census *census);

/* ---- summary_runs.c: the runs with their rates, if any results were named ---- */

/* For a file that lists them. The other three are for its `render`. */
bool generate_with_runs(struct scope *scope, struct source *source, render_fn *render);
bool put_runs_text(struct scope *scope, struct content *content, GString *out);
bool put_runs_html(struct scope *scope, struct content *content, GString *out);
bool add_runs_json(struct scope *scope, struct content *content, cJSON *json);

/* ---- Pictures, of which the last two are for a render_fn ---- */

void plot_census(GString *out, const struct census *census);
bool plot_type(struct scope *scope, struct content *content, const char *type, GString *out);
bool plot_set(struct scope *scope, struct content *content, const char *tag, GString *out);
