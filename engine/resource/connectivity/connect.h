/* Adding connections. */
#pragma once

#include "resource/connectivity/connectivity.h"

/* What needs no file to tell. `highest` gets the largest cell at each end, or -1. */
bool locations_check(const bsb_locations ends[2], int64_t highest[2]);

/* Whether both chunks exist and have these cells, unless the call has BSB_FORCE. */
bool connect_check_cells(struct call *call, const struct connectivity *set, const bsb_chunk pair[2],
                         const int64_t highest[2]);
