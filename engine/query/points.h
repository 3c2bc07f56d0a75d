/* Where the points of a cell's morphology lie in the network. */
#pragma once

#include "resource/placement/selection.h"

/* `cells` selects a whole set, and the locations have network-wide ids. */
bool points_locate(struct call *call, const struct selection *cells, const bsb_location *locations,
                   size_t count, double *xyz);
