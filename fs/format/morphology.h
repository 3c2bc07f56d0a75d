/* A morphology's points and branches, and the types that SWC gives them. */
#pragma once

#include "base/memory.h"

/* The advice for a morphology in another format, by the ending of its name. */
#define SWC_CONVERSION(ending)                                                                     \
    "convert it to SWC: pip install morph-tool; morph-tool convert file cell." ending " cell.swc"

enum { MAX_MORPHOLOGY_POINTS = 10000000, SWC_FIELDS = 7 };

static inline size_t morphology_width(const bsb_morphology *morphology)
{
    return BSB_POINT_PROPERTIES + morphology->properties.count;
}

static inline const double *morphology_point(const bsb_morphology *morphology, int64_t row)
{
    return morphology->points + (size_t)row * morphology_width(morphology);
}

static inline int64_t branch_start(const bsb_morphology *morphology, size_t branch)
{
    return branch ? morphology->branches[branch - 1].end : 0;
}

enum { SWC_SOMA = 1, SWC_AXON = 2, SWC_DENDRITE = 3, SWC_APICAL_DENDRITE = 4 };

/* By its label, if that is the soma, or else by its tag. */
int64_t swc_type_of(const bsb_morphology *morphology, const double *point);
/* Whether its first branch is a soma that BSB read from Neurolucida. */
bool morphology_has_unlabelled_soma(const bsb_morphology *morphology);

/* Gives each point one of those four types, whatever else its tag may be. */
void swc_standard_types(const bsb_morphology *morphology, uint8_t *types);

/* The labels of types 1, 2 and 3. */
extern const char *const swc_type_labels[3];
