/* What the files of summary/ share, and what `bsbfs info` takes from them. */
#pragma once

#include "census/census.h"

generate_fn generate_summary_json;

/* Takes fields, row by row, of which the first `left` of each row are names. */
typedef void table_fn(GString *out, GPtrArray *fields, size_t columns, size_t left);

/* ---- summary_text.c: the census for people ---- */

#define DAMAGE_NOTE ", not counting what is damaged"

enum subject { OF_TYPES, OF_LABELS, OF_SETS, SUBJECTS };

void put_totals(GString *out, const struct census *census);
void put_tables(GString *out, const struct census *census, enum subject subject, table_fn *put);
void print_summary_text(GString *out, const struct census *census);

/* ---- Pictures, of which the last two are for a render_fn ---- */

void plot_census(GString *out, const struct census *census);
bool plot_type(struct scope *scope, struct content *content, const char *type, GString *out);
bool plot_set(struct scope *scope, struct content *content, const char *tag, GString *out);
