#include "format/printers/swc.h"

#include "format/printers/csv.h"

enum { NONE = -1 };

static bool coincide(const double *a, const double *b)
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/* Samples refer to each other by their place in depth-first order. The first is no point: it is the
 * parent of the roots, and has the id that stands for none. */
struct sample {
    const double *point;
    int64_t type, id;
    size_t parent;
    size_t head;       /* the first sample of the rows that this one stands together with */
    size_t next, last; /* of those rows. `next` is 0 at their end, and only a head knows `last`. */
    bool takes_soma;   /* it is of the soma, as are all its children so far */
};

/* Readers tell the kind of a soma by its rows, so these move up to stand together. None passes a
 * sibling, whose order numbers the branches. */
static size_t add_sample(GArray *array, const double *point, int64_t type, size_t parent)
{
    size_t index = array->len;
    g_array_set_size(array, array->len + 1);
    struct sample *samples = (struct sample *)array->data;
    samples[parent].takes_soma &= type == SWC_SOMA;
    size_t head = samples[parent].takes_soma ? samples[parent].head : index;
    samples[index] = (struct sample){
        point, type, 0, parent, head, .last = index, .takes_soma = type == SWC_SOMA};
    if (head != index)
        samples[samples[head].last].next = index;
    samples[head].last = index;
    return index;
}

static GArray *list_samples(const bsb_morphology *morphology)
{
    GArray *samples = g_array_new(false, false, sizeof(struct sample));
    g_array_append_vals(samples, &(struct sample){.id = NONE, .takes_soma = true}, 1);
    /* The sample that each branch's children hang from. An empty branch passes its parent's on. */
    g_autofree size_t *tips = g_new0(size_t, morphology->branch_count);
    for (size_t i = 0; i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        size_t tip = branch->parent < 0 ? 0 : tips[branch->parent];
        int64_t row = branch_start(morphology, i);
        bool is_soma = i == 0 && morphology_has_unlabelled_soma(morphology);
        if (row < branch->end && tip &&
            coincide(g_array_index(samples, struct sample, tip).point,
                     morphology_point(morphology, row)))
            row++;
        for (; row < branch->end; row++) {
            const double *point = morphology_point(morphology, row);
            tip = add_sample(samples, point, is_soma ? SWC_SOMA : swc_type_of(morphology, point),
                             tip);
        }
        tips[i] = tip;
    }
    return samples;
}

static void put_sample(GString *out, const struct sample *sample, int64_t parent_id)
{
    csv_put_integer(out, sample->id, ' ');
    csv_put_integer(out, sample->type, ' ');
    for (size_t k = 0; k <= BSB_POINT_RADIUS; k++)
        csv_put_real(out, sample->point[k], ' ');
    csv_put_integer(out, parent_id, '\n');
}

void swc_print(GString *out, const bsb_morphology *morphology)
{
    g_autoptr(GArray) array = list_samples(morphology);
    struct sample *samples = (struct sample *)array->data;
    int64_t count = 0;
    g_string_append(out, "# id type x y z radius parent\n");
    for (size_t head = 0; head < array->len; head++) {
        if (samples[head].head != head)
            continue;
        for (size_t i = head ? head : samples[0].next; i; i = samples[i].next) {
            samples[i].id = ++count;
            put_sample(out, &samples[i], samples[samples[i].parent].id);
        }
    }
}
