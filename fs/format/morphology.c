#include "format/morphology.h"

#include "format/number.h"

#include <math.h>

const char *const swc_type_labels[3] = {"soma", "axon", "dendrites"};

enum { NONE = -1 };

static int64_t type_by_label(const bsb_morphology *morphology, const double *point)
{
    const bsb_labelset *set =
        bsb_labelsets_find(&morphology->labelsets, (int64_t)point[BSB_POINT_LABELS]);
    for (size_t type = 0; set && type < G_N_ELEMENTS(swc_type_labels); type++)
        for (size_t i = 0; i < set->labels.count; i++)
            if (same(set->labels.names[i], swc_type_labels[type]))
                return (int64_t)type + 1;
    return 0;
}

/* NaN without the property. */
static double tag_of(const bsb_morphology *morphology, const double *point)
{
    for (size_t i = 0; i < morphology->properties.count; i++)
        if (same(morphology->properties.names[i], "tags"))
            return point[BSB_POINT_PROPERTIES + i];
    return NAN;
}

int64_t swc_type_of(const bsb_morphology *morphology, const double *point)
{
    int64_t type = type_by_label(morphology, point);
    double tag = tag_of(morphology, point);
    return type != SWC_SOMA && real_is_whole(tag) ? (int64_t)tag : type;
}

/* BSB reads Neurolucida files with MorphIO. The soma is then the only root, has no labels, and is
 * tagged with MorphIO's number for its kind, up to 4 for a contour. SWC means neurites by those.
 * Parsers of SWC label every point, and a neurite seldom has a child of another type. */
bool morphology_has_unlabelled_soma(const bsb_morphology *morphology)
{
    int64_t end = morphology->branch_count ? morphology->branches[0].end : 0;
    double kind = end ? tag_of(morphology, morphology->points) : NAN;
    bool fits = kind == 2 || kind == 3 || kind == 4;
    bool has_other_child = false;
    for (int64_t row = 0; fits && row < end; row++) {
        const double *point = morphology_point(morphology, row);
        fits = point[BSB_POINT_LABELS] == 0 && tag_of(morphology, point) == kind;
    }
    for (size_t i = 1; fits && i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        fits = branch->parent != NONE;
        has_other_child |=
            branch->parent == 0 && branch->end > branch_start(morphology, i) &&
            tag_of(morphology, morphology_point(morphology, branch->end - 1)) != kind;
    }
    return fits && has_other_child;
}

void swc_standard_types(const bsb_morphology *morphology, uint8_t *types)
{
    int64_t soma_end = morphology_has_unlabelled_soma(morphology) ? morphology->branches[0].end : 0;
    for (int64_t row = 0; row < (int64_t)morphology->point_count; row++) {
        const double *point = morphology_point(morphology, row);
        int64_t type = row < soma_end ? SWC_SOMA : type_by_label(morphology, point);
        if (type != SWC_SOMA && type != SWC_AXON)
            type = swc_type_of(morphology, point);
        types[row] = type >= SWC_SOMA && type <= SWC_APICAL_DENDRITE ? (uint8_t)type : SWC_DENDRITE;
    }
}
