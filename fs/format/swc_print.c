#include "format/csv.h"
#include "format/swc.h"

const char *const swc_type_labels[3] = {"soma", "axon", "dendrites"};

static int64_t type_of(const bsb_morphology *morphology, const double *point)
{
    for (size_t i = 0; i < morphology->properties.count; i++) {
        double tag = point[BSB_POINT_PROPERTIES + i];
        if (same(morphology->properties.names[i], "tags") && real_is_whole(tag))
            return (int64_t)tag;
    }
    const bsb_labelset *set =
        bsb_labelsets_find(&morphology->labelsets, (int64_t)point[BSB_POINT_LABELS]);
    for (size_t type = 0; set && type < G_N_ELEMENTS(swc_type_labels); type++)
        for (size_t i = 0; i < set->labels.count; i++)
            if (same(set->labels.names[i], swc_type_labels[type]))
                return (int64_t)type + 1;
    return 0;
}

static bool coincide(const double *a, const double *b)
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

void swc_print(GString *out, const bsb_morphology *morphology)
{
    /* The sample that each branch's children hang from. An empty branch passes its parent's on. */
    struct tip {
        int64_t id;
        const double *point;
    };
    g_autofree struct tip *tips = g_new0(struct tip, morphology->branch_count);
    int64_t count = 0;
    g_string_append(out, "# id type x y z radius parent\n");
    for (size_t i = 0; i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        struct tip tip = branch->parent < 0 ? (struct tip){-1, NULL} : tips[branch->parent];
        int64_t row = branch_start(morphology, i);
        if (row < branch->end && tip.point &&
            coincide(tip.point, morphology_point(morphology, row)))
            row++;
        for (; row < branch->end; row++) {
            const double *point = morphology_point(morphology, row);
            csv_put_integer(out, ++count, ' ');
            csv_put_integer(out, type_of(morphology, point), ' ');
            for (size_t k = 0; k <= BSB_POINT_RADIUS; k++)
                csv_put_real(out, point[k], ' ');
            csv_put_integer(out, tip.id, '\n');
            tip = (struct tip){count, point};
        }
        tips[i] = tip;
    }
}
