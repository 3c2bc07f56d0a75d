/* SWC, with BSB's numbering of branches and points. */
#pragma once

#include "format/lines.h"

void swc_print(GString *out, const bsb_morphology *morphology);

/* The advice for a morphology in another format, by the ending of its name. */
#define SWC_CONVERSION(ending)                                                                     \
    "convert it to SWC: pip install morph-tool; morph-tool convert file cell." ending " cell.swc"

enum { MAX_MORPHOLOGY_POINTS = 10000000, SWC_FIELDS = 7 };

struct swc_reader {
    struct lines lines; /* feed these */
    GArray *samples;
    size_t width; /* the fields of each, or 0 */
};

void swc_reader_init(struct swc_reader *reader);
void swc_reader_clear(struct swc_reader *reader);

/* Gives the samples so far to `use`, as a morphology. */
typedef bool morphology_fn(const bsb_morphology *morphology, void *user);
bool swc_reader_build(const struct swc_reader *reader, morphology_fn *use, void *user);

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

/* Gives each point one of those four types, whatever else its tag may be. */
void swc_standard_types(const bsb_morphology *morphology, uint8_t *types);

/* The labels of types 1, 2 and 3. */
extern const char *const swc_type_labels[3];
