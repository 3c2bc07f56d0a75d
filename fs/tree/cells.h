/* What the files that have the columns of cells.csv share. */
#pragma once

#include "view/generator.h"

/* Adds, as char *, the additional keys that have a column: those with one number per cell. */
bool cells_list_keys(struct scope *scope, const bsb_cells *selection, GPtrArray *keys);
