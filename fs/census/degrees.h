/* How many partners and synapses each cell has in a set, and the set's distinct pairs. */
#pragma once

#include "census/wiring.h"

struct degree {
    uint32_t partners, synapses;
};

/* Immutable and counted. */
struct degrees {
    struct wiring wiring;
    bool stray; /* the set names a cell that does not exist, so the rest is not known */
    struct degree *of_cells[ENDS];
    GArray *by_synapses;   /* of uint64_t: the pairs that have so many */
    uint64_t *first_pairs; /* the pairs before each chunk of the layout, and then all of them */
    uint64_t autapses, self_pairs;
    double reciprocity; /* NaN unless it was asked for, and is known */
};

/* For a render_fn. Files share it for as long as the network is unchanged. */
struct degrees *degrees_get(struct scope *scope, struct content *content, const char *tag,
                            bool with_reciprocity);
size_t degrees_bytes(const struct degrees *degrees);
void degrees_unref(struct degrees *degrees);

typedef struct degrees Degrees;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Degrees, degrees_unref)

static inline uint64_t degrees_pairs(const struct degrees *degrees)
{
    return degrees->stray ? 0 : degrees->first_pairs[wiring_chunks(&degrees->wiring)];
}

/* ---- pairs.c ---- */

enum { PAIR_PRE, PAIR_POST, PAIR_SYNAPSES, PAIR_COLUMNS };

/* One column of some pairs, in the order of pre and then post. */
bool pairs_read(struct scope *scope, const struct degrees *degrees, size_t column, uint64_t first,
                size_t count, int64_t *values);
