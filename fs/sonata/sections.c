/* Turns BSB's branches into the SWC that MorphIO accepts, and says where each point went. One walk
 * does both, so the two cannot disagree. MorphIO's rules are these:
 *
 * 1. There is one soma, which forks only in the form of three points.
 * 2. A section runs from fork to fork, has one type, and has at least two points.
 * 3. A section begins with the point that it forks from, unless its first sample lies there. One
 *    that leaves the soma begins with its own first sample.
 * 4. Neurites are numbered by the soma sample that they hang from, and then by the file. Some
 *    readers sort them by type, so here all hang from the first sample, and are sorted already.
 * 5. Coordinates are single precision. */
#include "sonata/sections.h"

#include "format/morphology.h"
#include "format/printers/csv.h"
#include "sonata/tree.h"

#include <math.h>

const struct place place_on_soma = {.type = SWC_SOMA, .position = 0.5F};
const struct place place_unknown = {.position = NAN, .offset = NAN};

/* Samples refer to each other by index. The first is no point, and stands for none. The roots of
 * the neurites are its children. */
struct sample {
    float xyzr[4];
    uint8_t type;
    uint32_t parent, first_child, last_child, next_sibling;
    uint32_t id; /* in the file */
    struct place place;
};

struct cell {
    struct sample *samples;
    uint32_t count;
    uint32_t *sample_of; /* for each of BSB's points */
    uint32_t soma_samples, soma_root, soma_root_children;
    uint32_t last_id, last_section;
    GString *swc; /* or NULL */
};

static void cell_clear(struct cell *cell)
{
    g_free(cell->samples);
    g_free(cell->sample_of);
}

typedef struct cell Cell;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cell, cell_clear)

static bool coincide(const struct sample *a, const struct sample *b)
{
    return a->xyzr[0] == b->xyzr[0] && a->xyzr[1] == b->xyzr[1] && a->xyzr[2] == b->xyzr[2];
}

static double distance(const struct sample *a, const struct sample *b)
{
    double squares = 0;
    for (size_t k = 0; k < 3; k++)
        squares += ((double)a->xyzr[k] - b->xyzr[k]) * ((double)a->xyzr[k] - b->xyzr[k]);
    return sqrt(squares);
}

/* Gives the sample that stands for the point, which follows the sample `tip`. */
static uint32_t add_point(struct cell *cell, const double *point, uint8_t type, uint32_t tip,
                          bool starts_branch)
{
    bool on_soma = cell->samples[tip].type == SWC_SOMA;
    if (type == SWC_SOMA && (tip ? !on_soma : cell->soma_root != 0))
        type = SWC_DENDRITE;
    bool is_root = type != SWC_SOMA && (!tip || on_soma);
    struct sample sample = {{(float)point[0], (float)point[1], (float)point[2], (float)point[3]},
                            type,
                            .parent = is_root ? 0 : tip};
    if (starts_branch && sample.parent && coincide(&sample, &cell->samples[tip]))
        return tip;
    uint32_t index = cell->count++;
    cell->samples[index] = sample;
    if (type == SWC_SOMA) {
        cell->soma_samples++;
        cell->soma_root = tip ? cell->soma_root : index;
        cell->soma_root_children += tip == cell->soma_root;
        return index;
    }
    struct sample *parent = &cell->samples[sample.parent];
    *(parent->last_child ? &cell->samples[parent->last_child].next_sibling : &parent->first_child) =
        index;
    return parent->last_child = index;
}

static bool list_samples(struct cell *cell, const bsb_morphology *morphology)
{
    if (morphology->point_count > MAX_MORPHOLOGY_POINTS)
        return fail(EIO, "the morphology is too large to show");
    g_autofree uint8_t *types = allocate(morphology->point_count, 1);
    /* The sample that each branch's children hang from. An empty branch passes its parent's on. */
    g_autofree uint32_t *tips = allocate(morphology->branch_count, sizeof *tips);
    cell->samples = allocate(morphology->point_count + 1, sizeof *cell->samples);
    cell->sample_of = allocate(morphology->point_count, sizeof *cell->sample_of);
    if (!types || !tips || !cell->samples || !cell->sample_of)
        return false;
    swc_standard_types(morphology, types);
    cell->count = 1;
    for (size_t i = 0; i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        int64_t start = branch_start(morphology, i);
        tips[i] = branch->parent < 0 ? 0 : tips[branch->parent];
        for (int64_t row = start; row < branch->end; row++)
            tips[i] = cell->sample_of[row] = add_point(cell, morphology_point(morphology, row),
                                                       types[row], tips[i], row == start);
    }
    return true;
}

/* Gives the id of the new row. */
static uint32_t put_sample(struct cell *cell, const struct sample *sample, uint32_t type,
                           uint32_t parent_id)
{
    cell->last_id++;
    if (cell->swc) {
        csv_put_integer(cell->swc, cell->last_id, ' ');
        csv_put_integer(cell->swc, type, ' ');
        for (size_t k = 0; k < G_N_ELEMENTS(sample->xyzr); k++) {
            text_advance(cell->swc,
                         single_print(text_room(cell->swc, NUMBER_BYTES), sample->xyzr[k]));
            g_string_append_c(cell->swc, ' ');
        }
        csv_put_integer(cell->swc, parent_id ? (int64_t)parent_id : -1, '\n');
    }
    return cell->last_id;
}

static void put_soma(struct cell *cell)
{
    bool has_three_points = cell->soma_samples == 3 && cell->soma_root_children == 2;
    for (struct sample *sample = cell->samples; sample < cell->samples + cell->count; sample++) {
        if (sample->type != SWC_SOMA)
            continue;
        put_sample(cell, sample, SWC_SOMA,
                   has_three_points ? MIN(cell->last_id, 1) : cell->last_id);
        sample->place = place_on_soma;
    }
    cell->samples[0].id = MIN(cell->last_id, 1);
}

/* The next sample of the same section, or 0. */
static uint32_t successor(const struct cell *cell, uint32_t index)
{
    const struct sample *sample = &cell->samples[index];
    return sample->first_child == sample->last_child ? sample->first_child : 0;
}

static uint32_t section_end(const struct cell *cell, uint32_t index)
{
    while (successor(cell, index))
        index = successor(cell, index);
    return index;
}

/* Gives its last sample. */
static uint32_t put_section(struct cell *cell, uint32_t first)
{
    struct sample *samples = cell->samples;
    uint32_t fork = samples[first].parent;
    uint32_t start = fork && !coincide(&samples[fork], &samples[first]) ? fork : first;
    uint32_t last = section_end(cell, first);
    struct place place = {++cell->last_section, .type = samples[last].type};
    double total = 0;
    for (uint32_t i = first, before = start; i; before = i, i = successor(cell, i))
        total += distance(&samples[before], &samples[i]);

    double length = 0;
    uint32_t id = samples[fork].id;
    for (uint32_t i = first, before = start; i; before = i, i = successor(cell, i)) {
        double step = distance(&samples[before], &samples[i]);
        length += step;
        place.offset = (float)step;
        place.position = total > 0 ? (float)(length / total) : 0;
        samples[i].place = place;
        samples[i].id = id = put_sample(cell, &samples[i], place.type, id);
        place.segment += i != start;
    }
    if (last == start)
        samples[last].id = put_sample(cell, &samples[last], place.type, id);
    return last;
}

/* Depth first. The stack holds the sibling that comes after each section on the way. */
static void put_neurite(struct cell *cell, uint32_t root, GArray *stack)
{
    for (uint32_t first = root; first;) {
        if (first != root && cell->samples[first].next_sibling)
            g_array_append_val(stack, cell->samples[first].next_sibling);
        first = cell->samples[put_section(cell, first)].first_child;
        if (!first && stack->len) {
            first = g_array_index(stack, uint32_t, stack->len - 1);
            g_array_set_size(stack, stack->len - 1);
        }
    }
}

static bool walk(struct cell *cell, const bsb_morphology *morphology)
{
    if (!list_samples(cell, morphology))
        return false;
    put_soma(cell);
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    const struct sample *samples = cell->samples;
    for (unsigned type = SWC_AXON; type <= SWC_APICAL_DENDRITE; type++)
        for (uint32_t root = samples[0].first_child; root; root = samples[root].next_sibling)
            if (samples[section_end(cell, root)].type == type)
                put_neurite(cell, root, stack);
    return true;
}

/* A branch's first point that repeats a fork is the start of the branch's own section. */
static struct place place_of_first(const struct cell *cell, int64_t row, int64_t end,
                                   uint32_t newest)
{
    const struct sample *sample = &cell->samples[cell->sample_of[row]];
    const struct sample *next = row + 1 < end ? &cell->samples[cell->sample_of[row + 1]] : sample;
    bool repeats = cell->sample_of[row] <= newest;
    return repeats && sample->place.section && next->place.section != sample->place.section
               ? (struct place){next->place.section, .type = next->place.type}
               : sample->place;
}

struct places *places_of(const bsb_morphology *morphology)
{
    g_auto(Cell) cell = {0};
    size_t head = sizeof(struct places) + (morphology->branch_count + 1) * sizeof(uint64_t);
    size_t bytes = head + morphology->point_count * sizeof(struct place);
    struct places *places = walk(&cell, morphology) ? allocate(bytes, 1) : NULL;
    if (!places)
        return NULL;
    struct place *points = (struct place *)((char *)places + head);
    *places = (struct places){bytes, morphology->branch_count, points};
    uint32_t newest = 0;
    for (size_t i = 0; i < morphology->branch_count; i++) {
        int64_t start = branch_start(morphology, i);
        int64_t end = morphology->branches[i].end;
        places->starts[i + 1] = (uint64_t)end;
        for (int64_t row = start; row < end; row++) {
            points[row] = row == start ? place_of_first(&cell, row, end, newest)
                                       : cell.samples[cell.sample_of[row]].place;
            newest = MAX(newest, cell.sample_of[row]);
        }
    }
    return places;
}

bool generate_sectioned_swc(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    g_auto(Cell) cell = {.swc = source_add_bytes(source)};
    g_string_append(cell.swc, "# id type x y z radius parent\n");
    return ASK(scope, bsb_morphology_load, node->object, &morphology) && walk(&cell, morphology);
}
