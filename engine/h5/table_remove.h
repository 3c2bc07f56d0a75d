#pragma once

#include "h5/table.h"

/* Replaces the table by one without these rows. The others pass through memory. */
bool table_remove_rows(struct h5 *h5, struct table *table, uint64_t first, uint64_t count);
