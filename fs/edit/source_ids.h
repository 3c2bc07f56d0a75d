/* Cells by the ids that they had elsewhere. */
#pragma once

#include "view/view.h"

#define SOURCE_ID "source_id"

struct source_ids;

/* For g_free. Fails if the set has no such key. */
struct source_ids *source_ids_load(struct scope *scope, const char *type);
/* Turns a source id into the cell's own. Fails unless exactly one cell has it. */
bool source_ids_find(const struct source_ids *ids, double *id);
