/* The JSON attribute `chunks` of the root and of every set. It lives in memory until the commit,
 * and whatever we did not change in it is written back as it was. */
#pragma once

#include "bsbstore.h"
#include "h5/state.h"

enum counters_level { COUNTERS_NETWORK, COUNTERS_PLACEMENT, COUNTERS_CONNECTIVITY };
enum count { COUNT_CELLS, COUNT_INC, COUNT_OUT, COUNT_KINDS };

static inline enum count count_of(bsb_direction direction)
{
    return direction == BSB_INC ? COUNT_INC : COUNT_OUT;
}

struct counters;

/* `path` must outlive the counters. */
struct counters *counters_new(void *owner, const char *path, enum counters_level level);
struct counters *counters_load(void *owner, struct h5 *h5, const char *path,
                               enum counters_level level);

/* A chunk that is not listed counts 0. */
bool counters_get(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t *value);
bool counters_set(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t value);
/* Stops at 0. */
bool counters_add(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t change);
void counters_remove(struct counters *counters, bsb_chunk chunk);

/* In chunk order. */
bsb_chunk_stats *counters_list(void *owner, struct counters *counters);

/* At the commit. For a set it also stores `len`, and raises `revision` if there is one. Counters
 * that no longer know the stored text are freed, and set to NULL. */
bool counters_store(struct counters **counters, struct h5 *h5, hid_t group);
