/* The chunks that have cells, as boxes and as the points at their centres. */
#pragma once

#include "view/view.h"

/* Those of all types in the fullest chunk. */
bool chunks_most_cells(struct scope *scope, uint32_t *cells);
