/* The figures of the summary, from one pass over the network. */
#pragma once

#include "format/pictures/plot.h"
#include "view/generator.h"

/* In the order of the CSV files' columns. */
enum type_figure {
    TYPE_CELLS,
    TYPE_WITH_MORPHOLOGY,
    TYPE_BOX, /* the least and the most of x, then of y, then of z */
    TYPE_BOX_DENSITY = TYPE_BOX + 6,
    TYPE_VOLUME,
    TYPE_DENSITY,
    TYPE_CONFIGURED_DENSITY,
    TYPE_FIGURES
};

/* Each mean is followed by its standard deviation. */
enum set_figure {
    SET_SYNAPSES,
    SET_PAIRS,
    SET_PER_PAIR,
    SET_CONVERGENCE = SET_PER_PAIR + 2,
    SET_DIVERGENCE = SET_CONVERGENCE + 2,
    SET_AUTAPSES = SET_DIVERGENCE + 2,
    SET_PRE_UNCONNECTED,
    SET_POST_UNCONNECTED,
    SET_PROBABILITY,
    SET_RECIPROCITY,
    SET_FIGURES
};

/* A cell type, one of its labels with its cells, or a connectivity set. A figure that has no value
 * is NaN. */
struct census_row {
    char *names[3]; /* the type and a label; or the tag, and two types unless damage hides them */
    double figures[SET_FIGURES];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them */
#define rows_each(row, rows)                                                                       \
    for (const struct census_row *row = (const void *)(rows)->data;                                \
         (size_t)((row) - (const struct census_row *)(rows)->data) < (rows)->len; (row)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Immutable and counted. */
struct census {
    GArray *types, *labels, *sets; /* of struct census_row */
    GArray *somata;                /* of struct dots, for each type */
    GPtrArray *notes;              /* why figures are missing */
    bool has_pairs;                /* without it, a set has only its synapses */
    bool damaged;
};

/* For a render_fn. The files of the summary share it for as long as the network is unchanged. */
struct census *census_get(struct scope *scope, struct content *content, bool with_pairs);
void census_unref(struct census *census);

typedef struct census Census;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_unref)

/* A uint64_t for each chunk that has any: its cells of all types, or their synapses of all sets. */
GArray *census_count_by_chunk(struct scope *scope, const struct census *census, bool synapses);
