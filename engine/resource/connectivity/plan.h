/* A bsb_connections worked out: its blocks in order. It is cached in the catalog. */
#pragma once

#include "resource/connectivity/connectivity.h"

struct planned_block {
    uint64_t first_row; /* in the selection */
    uint64_t rows;
    const struct local_chunk *local;
    uint64_t start;      /* in the local chunk's tables */
    bsb_chunk chunks[2]; /* by end */
    uint64_t offsets[2]; /* to add to the stored cells */
};

struct connection_plan {
    size_t count;
    struct planned_block *blocks;
    uint64_t rows;
};

const struct connection_plan *connection_plan_get(struct call *call,
                                                  const bsb_connections *connections);

/* One end of rows that the plan has. `locations` may be NULL. */
bool connection_plan_read(struct call *call, const struct connection_plan *plan, enum end end,
                          uint64_t first, uint64_t count, bsb_location *locations);

void locations_offset(bsb_location *locations, uint64_t count, uint64_t offset);

/* Mixes in where the rows lie, how many they are, and what is added to their ids. */
bool connection_plan_hash(struct call *call, const struct connection_plan *plan, uint64_t *hash);
