/* Where the cells of a type stand, and how many pairs of them lie how far apart. */
#pragma once

#include "format/pictures/plot.h"
#include "view/generator.h"

#include <math.h>

struct somata {
    uint64_t count;
    double (*positions)[3]; /* NaN for a cell that has no place */
    struct bounds bounds;
};

/* Start with zeros, and free the positions even if this fails. */
bool somata_read(struct scope *scope, struct content *content, const char *type, uint64_t count,
                 struct somata *somata);

static inline double squared_distance(const double a[3], const double b[3])
{
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
           (a[2] - b[2]) * (a[2] - b[2]);
}

enum { MAX_DISTANCE_BINS = 30 };

/* Immutable, and counted as GLib's atomic boxes are. */
struct distances {
    uint64_t width_um;
    size_t bins; /* none if no connected pair has a distance */
    uint64_t connected[MAX_DISTANCE_BINS], possible[MAX_DISTANCE_BINS];
    bool is_sampled; /* `possible` is an estimate */
};

/* Fills in `possible` for the bins that are there. Within one type, both are the same somata. */
bool somata_count_pairs(struct scope *scope, struct content *content, const struct somata *pre,
                        const struct somata *post, struct distances *distances);
