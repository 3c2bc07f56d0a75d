/* A morphology as SONATA's readers see it: a soma, and sections that run from fork to fork. */
#pragma once

#include "base/memory.h"

/* Where one of BSB's points lies in those terms. */
struct place {
    uint32_t section; /* 0 is the soma; others are MorphIO's id plus 1 */
    uint32_t type, segment;
    float position; /* along the section, from 0 to 1 */
    float offset;   /* along the segment, in micrometres */
};

extern const struct place place_on_soma, place_unknown;

/* One block, for g_free. */
struct places {
    size_t bytes, branch_count;
    const struct place *points;
    uint64_t starts[]; /* of each branch among the points, and their end */
};

struct places *places_of(const bsb_morphology *morphology);

static inline const struct place *places_find(const struct places *places, int64_t branch,
                                              int64_t point)
{
    return (uint64_t)branch < places->branch_count &&
                   (uint64_t)point < places->starts[branch + 1] - places->starts[branch]
               ? &places->points[places->starts[branch] + (uint64_t)point]
               : &place_unknown;
}
