/* BSB_FILL_IN: a key or a rotation is in every chunk of a set, or in none. */
#pragma once

#include "resource/placement/column.h"

/* After the batch has been stored in the chunk. `rotation` says what to fill those with. */
bool fill_in(struct call *call, struct placement *set, const struct placed_chunk *chunk,
             const bsb_batch *batch, bool appends, const struct column *rotation);
