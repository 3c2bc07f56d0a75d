/* Where on a cell its synapses lie, by the labels of their points. */
#pragma once

#include "census/wiring.h"

/* The labels of the points of some cells of one type. */
struct compartments;

/* Of cells [first, first + count) of the selection. */
struct compartments *compartments_new(struct scope *scope, const bsb_cells *cells, uint64_t first,
                                      uint64_t count);
void compartments_free(struct compartments *compartments);

typedef struct compartments Compartments;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Compartments, compartments_free)

/* Joined as in points.csv. Its cell counts from the first of those cells. */
const char *compartments_label(const struct compartments *compartments, bsb_location location);

struct label_count {
    const char *of; /* "pre" or "post" */
    char *label;
    uint64_t count;
};

/* For a render_fn: a struct label_count for each end of a set, and each label that has synapses. */
GArray *compartments_count(struct scope *scope, struct content *content, const char *tag);
