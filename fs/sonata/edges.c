/* edges.h5. An edge's id is its row of connections.csv. Each end of the edges is a table, whose
 * columns all follow from that end's cell, branch and point. */
#include "sonata/circuit.h"
#include "sonata/index.h"
#include "sonata/locator.h"
#include "sonata/tree.h"

#include <math.h>

/* Few enough that one step stays in the processor's cache. */
enum { STEP_ROWS = 4096 };

enum {
    NODE_ID,
    BRANCH,
    POINT,
    CENTER_X,
    CENTER_Y,
    CENTER_Z,
    SECTION_ID,
    SECTION_TYPE,
    SEGMENT_ID,
    SECTION_POS,
    SEGMENT_OFFSET,
    COLUMNS
};

static const float no_position = NAN;

static const struct {
    const char *names[2]; /* by direction */
    bsb_element element;
    const void *otherwise; /* the value for a type without positions, or without morphologies */
} columns[COLUMNS] = {
#define SIDES(name)                                                                                \
    {                                                                                              \
        "0/efferent_" name, "0/afferent_" name                                                     \
    }
    [NODE_ID] = {{"source_node_id", "target_node_id"}, BSB_UINT64, NULL},
    [BRANCH] = {{"0/pre_branch", "0/post_branch"}, BSB_INT32, NULL},
    [POINT] = {{"0/pre_point", "0/post_point"}, BSB_INT32, NULL},
    [CENTER_X] = {SIDES("center_x"), BSB_FLOAT32, &no_position},
    [CENTER_Y] = {SIDES("center_y"), BSB_FLOAT32, &no_position},
    [CENTER_Z] = {SIDES("center_z"), BSB_FLOAT32, &no_position},
    [SECTION_ID] = {SIDES("section_id"), BSB_UINT32, &place_on_soma.section},
    [SECTION_TYPE] = {SIDES("section_type"), BSB_UINT32, &place_on_soma.type},
    [SEGMENT_ID] = {SIDES("segment_id"), BSB_UINT32, &place_on_soma.segment},
    [SECTION_POS] = {SIDES("section_pos"), BSB_FLOAT32, &place_on_soma.position},
    [SEGMENT_OFFSET] = {SIDES("segment_offset"), BSB_FLOAT32, &place_on_soma.offset},
#undef SIDES
};

/* The presynaptic end for BSB_OUT, and the other for BSB_INC. */
struct end {
    bsb_direction direction;
    struct population nodes;
    bsb_names *morphologies;
    struct index *index;
};

struct edges {
    bsb_connectivity_info *info;
    bsb_blocks *blocks;
    struct end ends[2];
};

static void edges_free(void *state)
{
    struct edges *edges = state;
    for (size_t i = 0; i < G_N_ELEMENTS(edges->ends); i++) {
        bsb_free(edges->ends[i].morphologies);
        g_clear_pointer(&edges->ends[i].index, index_free);
    }
    bsb_free(edges->info);
    bsb_free(edges->blocks);
    g_free(edges);
}

static bool wants(void *const *buffers, unsigned first, unsigned last)
{
    while (first <= last && !buffers[first])
        first++;
    return first <= last;
}

/* Rows [done, done + count) of the wanted columns, and what is needed to make them. */
struct step {
    void *const *buffers;
    size_t done, count;
    bsb_location ends[STEP_ROWS];
    union {
        double xyz[STEP_ROWS][3];
        struct place places[STEP_ROWS];
    };
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot take them */
#define FILL(step, column, type, value)                                                            \
    if ((step)->buffers[column])                                                                   \
        for (size_t i = 0, count = (step)->count, done = (step)->done; i < count; i++)             \
    ((type *)(step)->buffers[column])[done + i] = (type)(value)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool fill_ids(const struct end *end, uint64_t first, struct step *step)
{
    for (size_t i = 0; i < step->count; i++)
        if ((uint64_t)step->ends[i].cell >= end->nodes.size)
            return fail_no_cell(first + i, end->direction);
    FILL(step, NODE_ID, uint64_t, step->ends[i].cell);
    /* No morphology has a branch or a point that is out of this range, nor at its limits. */
    FILL(step, BRANCH, int32_t, CLAMP(step->ends[i].branch, INT32_MIN, INT32_MAX));
    FILL(step, POINT, int32_t, CLAMP(step->ends[i].point, INT32_MIN, INT32_MAX));
    return true;
}

static bool fill_centers(struct scope *scope, const struct end *end, struct step *step)
{
    if (!ASK(scope, bsb_placement_read_points, end->nodes.name, step->ends, step->count,
             *step->xyz))
        return false;
    for (size_t k = 0; k < 3; k++)
        FILL(step, CENTER_X + k, float, step->xyz[i][k]);
    return true;
}

static bool fill_sections(struct locator *locator, struct step *step)
{
    if (!locator_find(locator, step->ends, step->count, step->places))
        return false;
    FILL(step, SECTION_ID, uint32_t, step->places[i].section);
    FILL(step, SECTION_TYPE, uint32_t, step->places[i].type);
    FILL(step, SEGMENT_ID, uint32_t, step->places[i].segment);
    FILL(step, SECTION_POS, float, step->places[i].position);
    FILL(step, SEGMENT_OFFSET, float, step->places[i].offset);
    return true;
}

static bool load_end(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                     size_t count, void *const *buffers)
{
    const struct end *end = data;
    g_autofree struct step *step = g_new(struct step, 1);
    step->buffers = buffers;
    bool is_out = end->direction == BSB_OUT;
    bool wants_centers = wants(step->buffers, CENTER_X, CENTER_Z);
    g_autoptr(Locator) locator = NULL;
    if (wants(step->buffers, SECTION_ID, SEGMENT_OFFSET) &&
        !(locator = locator_new(scope, end->nodes.name, end->nodes.size, end->morphologies)))
        return false;
    for (step->done = 0; step->done < count; step->done += STEP_ROWS) {
        step->count = MIN(count - step->done, STEP_ROWS);
        if (!ASK(scope, bsb_connectivity_read, &(bsb_connections){.tag = node->object},
                 first + step->done, step->count, is_out ? step->ends : NULL,
                 is_out ? NULL : step->ends) ||
            !fill_ids(end, first + step->done, step) ||
            (wants_centers && !fill_centers(scope, end, step)) ||
            (locator && !fill_sections(locator, step)))
            return false;
    }
    return true;
}

static bool read_end(struct scope *scope, struct source *source, bsb_direction direction)
{
    struct edges *edges = source->state;
    struct end *end = &edges->ends[direction];
    const char *type = direction == BSB_OUT ? edges->info->pre : edges->info->post;
    end->direction = direction;
    if (!(end->index = index_new(scope, type, direction, edges->blocks)))
        return false;
    source->state_bytes += index_bytes(end->index);
    /* Without the type there are no edges either, or the index would have failed. */
    if (!population_of_type(scope, type, &end->nodes))
        return failed_with(ENOENT);
    bool ok =
        source_follow(scope, source, "/placement", type) &&
        ASK(scope, bsb_placement_morphologies, &(bsb_cells){.type = type}, &end->morphologies);
    for (size_t i = 0; ok && i < end->morphologies->count; i++)
        ok = source_follow(scope, source, "/morphologies", end->morphologies->names[i]) ||
             failed_with(ENOENT);
    return ok;
}

static void describe_end(const struct end *end, struct hdf5 *file)
{
    for (unsigned i = 0; i < COLUMNS; i++) {
        const char *name = columns[i].names[end->direction];
        enum node_kind needs = i >= SECTION_ID ? NODES_BIOPHYSICAL
                               : i >= CENTER_X ? NODES_POINT
                                               : NODES_VIRTUAL;
        if (end->nodes.kind < needs)
            hdf5_add_constant(file, name, columns[i].element, columns[i].otherwise);
        else
            /* Between them, the two that are sampled draw on all that the end is made from. */
            hdf5_add_column(file, name, columns[i].element,
                            (struct rows){.data = end,
                                          .load_columns = load_end,
                                          .column = i,
                                          .is_derived = i != NODE_ID && i != CENTER_X});
    }
    hdf5_add_attribute(file, columns[NODE_ID].names[end->direction], "node_population",
                       &end->nodes.name);
}

bool generate_edges(struct scope *scope, const struct node *node, struct source *source)
{
    struct edges *edges = source->state = g_new0(struct edges, 1);
    source->free_state = edges_free;
    bsb_connections all = {.tag = node->object};
    uint64_t count;
    if (!ASK(scope, bsb_connectivity_describe, node->object, &edges->info) ||
        !ASK(scope, bsb_connectivity_count, &all, &count) ||
        !ASK(scope, bsb_connectivity_blocks, &all, &edges->blocks) ||
        !source_follow(scope, source, "/connectivity", node->object) ||
        !read_end(scope, source, BSB_OUT) || !read_end(scope, source, BSB_INC))
        return false;
    source->state_bytes += sizeof *edges + edges->blocks->count * sizeof(bsb_block);

    g_autoptr(Hdf5) file = hdf5_new_edges(node->object, count);
    for (size_t i = 0; i < G_N_ELEMENTS(edges->ends); i++)
        describe_end(&edges->ends[i], file);
    for (size_t i = 0; i < G_N_ELEMENTS(edges->ends); i++)
        index_describe(edges->ends[i].index, file);
    return hdf5_finish(file, scope, source);
}
