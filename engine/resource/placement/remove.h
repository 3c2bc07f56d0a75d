/* Taking cells out of a set. The caller has seen to it that no connection needs them. */
#pragma once

#include "resource/placement/placement.h"

/* `filter` is sorted, or has NULL ids for all chunks. */
bool placement_remove_chunks(struct call *call, struct placement *set, const bsb_chunks *filter);
/* Keeps the first `cells`, and drops the label set and the counters that came with the rest. */
bool placement_shorten_chunk(struct call *call, struct placement *set, struct placed_chunk *chunk,
                             uint64_t cells);
