/* cells/: each cell's morphology where it stands, as a skeleton. */
#include "format/morphology.h"
#include "neuroglancer/precomputed.h"
#include "neuroglancer/roster.h"
#include "neuroglancer/tree.h"

/* Skeletons are in nanometres, hence the transform. The viewer takes only float32 attributes, and
 * blends them along an edge, so a code for each compartment would pass through others. */
bool generate_skeleton_info(struct scope *scope, const struct node *node, struct source *source)
{
    g_string_append(source_add_bytes(source),
                    "{\n"
                    "\t\"@type\": \"neuroglancer_skeletons\",\n"
                    "\t\"transform\": [1000, 0, 0, 0, 0, 1000, 0, 0, 0, 0, 1000, 0],\n"
                    "\t\"vertex_attributes\": [\n"
                    "\t\t{\"id\": \"radius\", \"data_type\": \"float32\", \"num_components\": 1},\n"
                    "\t\t{\"id\": \"axon\", \"data_type\": \"float32\", \"num_components\": 1}\n"
                    "\t],\n"
                    "\t\"segment_properties\": \"properties\"\n"
                    "}\n");
    return true;
}

/* In the order of the file. */
enum part { VERTICES, EDGES, RADII, AXONS, PARTS };
#define NO_VERTEX UINT32_MAX

struct skeleton {
    uint32_t vertices, edges;
    GString *parts[PARTS];
};

static uint32_t add_vertex(struct skeleton *skeleton, const double xyz[3], double radius,
                           bool is_axon, uint32_t parent)
{
    float position[3] = {(float)xyz[0], (float)xyz[1], (float)xyz[2]};
    put_bytes(skeleton->parts[VERTICES], position, sizeof position);
    put_bytes(skeleton->parts[RADII], &(float){(float)radius}, sizeof(float));
    put_bytes(skeleton->parts[AXONS], &(float){is_axon}, sizeof(float));
    if (parent != NO_VERTEX) {
        uint32_t edge[2] = {parent, skeleton->vertices};
        put_bytes(skeleton->parts[EDGES], edge, sizeof edge);
        skeleton->edges++;
    }
    return skeleton->vertices++;
}

static void add_morphology(struct skeleton *skeleton, const bsb_morphology *morphology)
{
    g_autofree uint8_t *types = g_new(uint8_t, morphology->point_count + 1);
    swc_standard_types(morphology, types);
    /* The vertex that each branch's children hang from. An empty branch passes its parent's on. */
    g_autofree uint32_t *tips = g_new(uint32_t, morphology->branch_count + 1);
    for (size_t i = 0; i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        tips[i] = branch->parent < 0 ? NO_VERTEX : tips[branch->parent];
        for (int64_t row = branch_start(morphology, i); row < branch->end; row++) {
            const double *point = morphology_point(morphology, row);
            if (is_placed(point))
                tips[i] = add_vertex(skeleton, point, point[BSB_POINT_RADIUS],
                                     types[row] == SWC_AXON, tips[i]);
        }
    }
}

/* Every cell has a skeleton, if only an empty one, as the viewer waits for ever for one that is not
 * found. */
bool generate_skeleton(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    uint64_t segment;
    CELL(cell);
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!roster || !segment_parse(roster, node->key, &segment) ||
        !segment_load(scope, roster, segment, &cell) ||
        !cell_place_morphology(scope, &cell, &morphology))
        return false;
    struct skeleton skeleton = {0};
    GString *counts = source_add_bytes(source);
    for (size_t part = 0; part < PARTS; part++)
        skeleton.parts[part] = source_add_bytes(source);
    if (morphology)
        add_morphology(&skeleton, morphology);
    if (!skeleton.vertices && is_placed(cell.position))
        add_vertex(&skeleton, cell.position, 0, false, NO_VERTEX);
    put_bytes(counts, (uint32_t[]){skeleton.vertices, skeleton.edges}, sizeof(uint32_t[2]));
    return true;
}
