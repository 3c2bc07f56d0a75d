/* SWC, with BSB's numbering of branches and points. */
#pragma once

#include "format/morphology.h"
#include "format/readers/lines.h"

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
