/* chunks/: a box for each chunk that has cells, with its counts. Its id is the chunk's. The rows
 * are counted, since BSB can leave its own counters wrong. chunk_centres/ has the same as points,
 * as an edge belongs to up to four boxes. */
#include "neuroglancer/boxes.h"

#include "neuroglancer/precomputed.h"
#include "neuroglancer/roster.h"
#include "neuroglancer/tree.h"

#include <stdlib.h>

/* After the two corners. They are signed, as Neuroglancer's Python reader misplaces a second
 * uint32. */
enum word { CELLS = 6, INPUTS, OUTPUTS, BOX_WORDS };

enum { CENTRE_WORDS = BOX_WORDS - 3 };

static int compare_ids(const void *a, const void *b)
{
    return compare_uint64(&((const struct annotation *)a)->id, &((const struct annotation *)b)->id);
}

static void add_count(struct annotation *box, enum word word, uint64_t count)
{
    box->words[word].whole = (uint32_t)MIN(box->words[word].whole + count, INT32_MAX);
}

static struct annotation box_of(bsb_chunk chunk, const double size[3])
{
    struct annotation box = {.id = chunk};
    int16_t xyz[3];
    bsb_chunk_coordinates(chunk, xyz);
    for (size_t k = 0; k < 3; k++) {
        box.words[k].real = (float)(xyz[k] * size[k]);
        box.words[3 + k].real = (float)((xyz[k] + 1) * size[k]);
    }
    return box;
}

/* In the order of their ids, with only the cells counted. Without a chunk size there are none. */
static GArray *list_boxes(struct scope *scope)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    AUTO_RESULT bsb_network_info *network = NULL;
    if (!roster || !ASK(scope, bsb_network_describe, &network))
        return NULL;
    GArray *boxes = annotations_new();
    for (size_t type = 0; is_placed(network->chunk_size) && type < roster->count; type++) {
        const bsb_placement_layout *layout = roster->types[type].layout;
        for (size_t i = 0; i < layout->count; i++) {
            struct annotation box = box_of(layout->chunks[i].chunk, network->chunk_size);
            add_count(&box, CELLS, layout->chunks[i].cells);
            if (layout->chunks[i].cells)
                g_array_append_val(boxes, box);
        }
    }
    g_array_sort(boxes, compare_ids);
    struct annotation *all = (struct annotation *)boxes->data;
    unsigned kept = 0;
    for (size_t i = 0; i < boxes->len; i++)
        if (kept && all[kept - 1].id == all[i].id)
            add_count(&all[kept - 1], CELLS, all[i].words[CELLS].whole);
        else
            all[kept++] = all[i];
    return g_array_set_size(boxes, kept);
}

static struct annotation *find_in(const GArray *boxes, bsb_chunk chunk)
{
    return boxes->len ? bsearch(&(struct annotation){.id = chunk}, boxes->data, boxes->len,
                                sizeof(struct annotation), compare_ids)
                      : NULL;
}

static bool count_synapses(struct scope *scope, struct annotation *boxes, size_t count)
{
    AUTO_RESULT bsb_names *tags = NULL;
    if (!ASK(scope, bsb_connectivity_list, &tags))
        return false;
    for (size_t set = 0; set < tags->count; set++)
        for (size_t i = 0; i < count; i++) {
            bsb_connections entering = {tags->names[set], BSB_INC, .to = {1, &boxes[i].id}};
            bsb_connections leaving = {tags->names[set], BSB_OUT, .from = {1, &boxes[i].id}};
            uint64_t inputs;
            uint64_t outputs;
            if (!ASK(scope, bsb_connectivity_count, &entering, &inputs) ||
                !ASK(scope, bsb_connectivity_count, &leaving, &outputs))
                return false;
            add_count(&boxes[i], INPUTS, inputs);
            add_count(&boxes[i], OUTPUTS, outputs);
        }
    return true;
}

bool chunks_most_cells(struct scope *scope, uint32_t *cells)
{
    g_autoptr(GArray) boxes = list_boxes(scope);
    *cells = 0;
    for (size_t i = 0; boxes && i < boxes->len; i++)
        *cells = MAX(*cells, g_array_index(boxes, struct annotation, i).words[CELLS].whole);
    return boxes;
}

static bool wants_centres(const struct node *node)
{
    return g_str_has_prefix(node->path, "neuroglancer/" CENTRES_FOLDER "/");
}

/* Makes points of the boxes if those are wanted, and gives the words that each then has. */
static size_t shape_boxes(const struct node *node, struct annotation *boxes, size_t count)
{
    if (!wants_centres(node))
        return BOX_WORDS;
    for (struct annotation *box = boxes; count--; box++)
        for (size_t k = 0; k < 3; k++) {
            box->words[k].real = (box->words[k].real + box->words[3 + k].real) / 2;
            box->words[3 + k] = box->words[CELLS + k];
        }
    return CENTRE_WORDS;
}

bool generate_boxes_info(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(GArray) boxes = list_boxes(scope);
    if (!boxes)
        return false;
    struct bounds bounds = {0};
    for (size_t i = 0; i < boxes->len; i++)
        for (size_t corner = 0; corner < CELLS; corner += 3) {
            const struct annotation *box = &g_array_index(boxes, struct annotation, i);
            bounds_add(&bounds, (double[]){box->words[corner].real, box->words[corner + 1].real,
                                           box->words[corner + 2].real});
        }
    double size[3];
    for (size_t k = 0; k < 3; k++) {
        bounds.high[k] = MAX(bounds.high[k], bounds.low[k] + 1);
        size[k] = bounds.high[k] - bounds.low[k];
    }
    g_autoptr(cJSON) info =
        annotations_describe(wants_centres(node) ? "point" : "axis_aligned_bounding_box", &bounds);
    annotations_add_property(info, "cells", "int32", "Cells of all types", NULL);
    annotations_add_property(info, "inputs", "int32", "Synapses onto those cells", NULL);
    annotations_add_property(info, "outputs", "int32", "Synapses from those cells", NULL);
    annotations_add_level(info, (uint32_t[]){1, 1, 1}, size, boxes->len);
    json_print(source_add_bytes(source), info);
    return true;
}

bool find_only_tile(struct scope *scope, const struct node *directory, const char *name,
                    bool *found)
{
    *found = same(name, "0_0_0");
    return true;
}

bool generate_boxes(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(GArray) boxes = list_boxes(scope);
    if (!boxes || !count_synapses(scope, (struct annotation *)boxes->data, boxes->len))
        return false;
    annotations_shuffle(boxes);
    annotations_print(source_add_bytes(source), boxes,
                      shape_boxes(node, (struct annotation *)boxes->data, boxes->len));
    return true;
}

bool find_box(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    g_autoptr(GArray) boxes = list_boxes(scope);
    bsb_chunk chunk;
    *found = boxes && name_is_number(name, &chunk) && find_in(boxes, chunk);
    return boxes;
}

bool generate_box(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(GArray) boxes = list_boxes(scope);
    if (!boxes)
        return false;
    struct annotation *box = find_in(boxes, node->chunk);
    if (!box)
        return fail(ENOENT, "the chunk no longer has cells");
    if (!count_synapses(scope, box, 1))
        return false;
    annotation_print(source_add_bytes(source), box, shape_boxes(node, box, 1), NULL, 0);
    return true;
}
