/* synapses/: a point at the postsynaptic end of each, found through either of its cells. There is
 * no index by region: a synapse need not lie in the chunk that stores it, so that would take a
 * pass.
 *
 * lines/: those whose two ends do not touch once more, as lines. Such synapses tend to share a
 * point, such as the soma, where they hide each other and say nothing of where they come from.
 *
 * A synapse's id must be the same from both ends, and follow from what one cell's chunk stores. So
 * each set gets an equal range of ids, which its pairs of cells share out equally in turn, and the
 * synapses of one pair count up in the order of their branches and points. */
#include "census/somata.h"
#include "census/wiring.h"
#include "neuroglancer/precomputed.h"
#include "neuroglancer/pyramid.h"
#include "neuroglancer/tree.h"

#include <math.h>
#include <stdlib.h>

/* BSB finds contacts between morphologies by voxels, so their ends lie this far apart. */
#define TOUCHING_UM 30.0

enum form { AS_POINTS, AS_LINES };

/* The coordinates, and the set. */
static const size_t words_of[] = {[AS_POINTS] = 4, [AS_LINES] = 7};

/* ---- info ---- */

/* How far from its soma a point of any morphology can lie, however the cell is turned. */
static bool find_reach(struct scope *scope, double *reach_um)
{
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(scope, bsb_morphology_list, &names))
        return false;
    *reach_um = 0;
    for (size_t i = 0; i < names->count; i++) {
        AUTO_RESULT char *text = NULL;
        if (!ASK(scope, bsb_morphology_meta, names->names[i], &text))
            return false;
        g_autoptr(GString) strict = g_string_new(NULL);
        json_put_strict(strict, text);
        g_autoptr(cJSON) meta = cJSON_Parse(strict->str);
        double corner[3];
        for (int k = 0; k < 3; k++) {
            const cJSON *low = cJSON_GetArrayItem(cJSON_GetObjectItemCaseSensitive(meta, "ldc"), k);
            const cJSON *high =
                cJSON_GetArrayItem(cJSON_GetObjectItemCaseSensitive(meta, "mdc"), k);
            corner[k] = fmax(low ? fabs(low->valuedouble) : 0, high ? fabs(high->valuedouble) : 0);
        }
        if (is_placed(corner))
            *reach_um = fmax(*reach_um, ceil(hypot(hypot(corner[0], corner[1]), corner[2])));
    }
    return true;
}

static bool print_info(struct scope *scope, enum form form, GString *out)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    AUTO_RESULT bsb_names *tags = NULL;
    struct pyramid pyramid;
    double reach_um;
    if (!roster || !pyramid_get(scope, roster, &pyramid) || !find_reach(scope, &reach_um) ||
        !ASK(scope, bsb_connectivity_list, &tags))
        return false;
    for (size_t k = 0; k < 3; k++) {
        pyramid.bounds.low[k] -= reach_um;
        pyramid.bounds.high[k] += reach_um;
    }
    g_autoptr(cJSON) info =
        annotations_describe(form == AS_LINES ? "line" : "point", &pyramid.bounds);
    annotations_add_property(info, "set", "uint32", "The connectivity set", tags);
    annotations_add_relationship(info, "pre");
    annotations_add_relationship(info, "post");
    json_print(out, info);
    return true;
}

/* ---- Ids ---- */

struct numbering {
    size_t set;
    size_t types[ENDS];
    uint64_t cells[ENDS]; /* none, if the type has no placement set */
    uint64_t first_id, ids_per_pair;
};

static uint64_t ids_per_set(const bsb_names *tags)
{
    return INT64_MAX / MAX(tags->count, 1);
}

static bool number_set(struct scope *scope, const struct roster *roster, const bsb_names *tags,
                       size_t set, struct numbering *numbering)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!ASK(scope, bsb_connectivity_describe, tags->names[set], &info))
        return false;
    *numbering =
        (struct numbering){set,
                           {roster_find(roster, info->pre), roster_find(roster, info->post)},
                           .first_id = set * ids_per_set(tags),
                           .ids_per_pair = ids_per_set(tags)};
    for (size_t end = 0; end < ENDS; end++) {
        size_t type = numbering->types[end];
        numbering->cells[end] = type < roster->count ? roster->types[type].cells : 0;
        numbering->ids_per_pair /= MAX(numbering->cells[end], 1);
    }
    return true;
}

struct synapse {
    bsb_location ends[ENDS];
    double xyz[ENDS][3];
};

static int compare_ends(const void *first, const void *second)
{
    const bsb_location *a = ((const struct synapse *)first)->ends;
    const bsb_location *b = ((const struct synapse *)second)->ends;
    const int64_t keys[][2] = {{a[PRE].cell, b[PRE].cell},       {a[POST].cell, b[POST].cell},
                               {a[PRE].branch, b[PRE].branch},   {a[PRE].point, b[PRE].point},
                               {a[POST].branch, b[POST].branch}, {a[POST].point, b[POST].point}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* For g_free. The presynaptic ends get a place only if lines need it. */
static struct synapse *sort_synapses(struct scope *scope, const struct roster *roster,
                                     const struct numbering *numbering, const bsb_synapses *set,
                                     enum form form)
{
    g_autofree double *xyz = allocate(set->count, sizeof(double[3]));
    g_autofree struct synapse *sorted = allocate(set->count, sizeof *sorted);
    for (size_t end = 0; end < ENDS; end++) {
        const bsb_location *locations = end == PRE ? set->pre : set->post;
        const char *type = roster->types[numbering->types[end]].name;
        bool is_needed = end == POST || form == AS_LINES;
        if (!xyz || !sorted ||
            (is_needed && !ASK(scope, bsb_placement_read_points, type, locations, set->count, xyz)))
            return NULL;
        for (size_t i = 0; i < set->count; i++) {
            sorted[i].ends[end] = locations[i];
            memcpy(sorted[i].xyz[end], xyz + 3 * i, sizeof(double[3]));
        }
    }
    qsort(sorted, set->count, sizeof *sorted, compare_ends);
    return g_steal_pointer(&sorted);
}

static void add_synapse(GArray *list, enum form form, const struct synapse *synapse, uint64_t id,
                        size_t set)
{
    struct annotation annotation = annotation_at(id, synapse->xyz[POST], set);
    if (form == AS_LINES) {
        double touching_um = synapse->ends[POST].branch == -1 ? 0 : TOUCHING_UM;
        double gap = squared_distance(synapse->xyz[PRE], synapse->xyz[POST]);
        if (!is_placed(synapse->xyz[PRE]) || gap <= touching_um * touching_um)
            return;
        memmove(annotation.words + 3, annotation.words,
                words_of[AS_POINTS] * sizeof *annotation.words);
        for (size_t k = 0; k < 3; k++)
            annotation.words[k].real = (float)synapse->xyz[PRE][k];
    }
    g_array_append_val(list, annotation);
}

/* Leaves out a synapse that has no place, or that names a cell that does not exist. */
static bool add_set(struct scope *scope, const struct roster *roster,
                    const struct numbering *numbering, const bsb_synapses *set, enum form form,
                    GArray *list)
{
    if (!set->count || !numbering->cells[PRE] || !numbering->cells[POST])
        return true;
    g_autofree struct synapse *sorted = sort_synapses(scope, roster, numbering, set, form);
    if (!sorted)
        return false;
    uint64_t last_pair = UINT64_MAX;
    uint64_t within_pair = 0;
    for (const struct synapse *synapse = sorted; synapse < sorted + set->count; synapse++) {
        uint64_t pre = (uint64_t)synapse->ends[PRE].cell;
        if (pre >= numbering->cells[PRE] || !is_placed(synapse->xyz[POST]))
            continue;
        uint64_t pair = pre * numbering->cells[POST] + (uint64_t)synapse->ends[POST].cell;
        within_pair = pair == last_pair ? within_pair + 1 : 0;
        last_pair = pair;
        if (within_pair >= numbering->ids_per_pair)
            return fail(EIO, "%s has too many pairs of cells to number its synapses", set->tag);
        uint64_t id = numbering->first_id + pair * numbering->ids_per_pair + within_pair;
        add_synapse(list, form, synapse, id, numbering->set);
    }
    return true;
}

/* A cell's inputs or outputs, as struct annotation. */
static GArray *read_synapses(struct scope *scope, const struct roster *roster,
                             const bsb_names *tags, uint64_t segment, bsb_direction direction,
                             enum form form)
{
    AUTO_RESULT bsb_synapse_sets *sets = NULL;
    if (!ASK(scope, bsb_cell_synapses, roster->types[segment_type(segment)].name,
             (int64_t)segment_cell(segment), direction, &sets))
        return NULL;
    g_autoptr(GArray) list = annotations_new();
    for (size_t i = 0, next = 0; i < tags->count && next < sets->count; i++) {
        struct numbering numbering;
        if (same(tags->names[i], sets->sets[next].tag) &&
            !(number_set(scope, roster, tags, i, &numbering) &&
              add_set(scope, roster, &numbering, &sets->sets[next++], form, list)))
            return NULL;
    }
    return g_steal_pointer(&list);
}

static bool print_cell(struct scope *scope, const struct node *node, enum form form, GString *out)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    AUTO_RESULT bsb_names *tags = NULL;
    uint64_t segment;
    if (!roster || !segment_parse(roster, node->key, &segment) ||
        !ASK(scope, bsb_connectivity_list, &tags))
        return false;
    g_autoptr(GArray) list = read_synapses(scope, roster, tags, segment, node->direction, form);
    if (list)
        annotations_print(out, list, words_of[form]);
    return list;
}

/* ---- By id ---- */

static bool no_such_synapse(void)
{
    return fail(ENOENT, "the network has no such synapse");
}

static bool find_cells(struct scope *scope, const struct roster *roster, const bsb_names *tags,
                       uint64_t id, uint64_t segments[ENDS])
{
    struct numbering numbering;
    if (id / ids_per_set(tags) >= tags->count)
        return no_such_synapse();
    if (!number_set(scope, roster, tags, id / ids_per_set(tags), &numbering))
        return false;
    if (!numbering.ids_per_pair || !numbering.cells[POST])
        return no_such_synapse();
    uint64_t pair = (id - numbering.first_id) / numbering.ids_per_pair;
    segments[PRE] = segment_of(numbering.types[PRE], pair / numbering.cells[POST]);
    segments[POST] = segment_of(numbering.types[POST], pair % numbering.cells[POST]);
    return pair / numbering.cells[POST] < numbering.cells[PRE] || no_such_synapse();
}

static bool print_synapse(struct scope *scope, const char *name, enum form form, GString *out)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    AUTO_RESULT bsb_names *tags = NULL;
    uint64_t id;
    uint64_t segments[ENDS];
    if (!roster || !ASK(scope, bsb_connectivity_list, &tags) ||
        !(name_is_number(name, &id) || no_such_synapse()) ||
        !find_cells(scope, roster, tags, id, segments))
        return false;
    g_autoptr(GArray) inputs = read_synapses(scope, roster, tags, segments[POST], BSB_INC, form);
    for (size_t i = 0; inputs && i < inputs->len; i++) {
        const struct annotation *input = &g_array_index(inputs, struct annotation, i);
        if (input->id == id) {
            annotation_print(out, input, words_of[form], segments, ENDS);
            return true;
        }
    }
    return inputs && no_such_synapse();
}

static bool has_synapse(struct scope *scope, const char *name, enum form form, bool *found)
{
    g_autoptr(GString) unused = g_string_new(NULL);
    *found = print_synapse(scope, name, form, unused);
    return *found || failed_with(ENOENT);
}

/* ---- The two folders ---- */

bool generate_synapses_info(struct scope *scope, const struct node *node, struct source *source)
{
    return print_info(scope, AS_POINTS, source_add_bytes(source));
}

bool generate_synapses_of_cell(struct scope *scope, const struct node *node, struct source *source)
{
    return print_cell(scope, node, AS_POINTS, source_add_bytes(source));
}

bool find_synapse(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    return has_synapse(scope, name, AS_POINTS, found);
}

bool generate_synapse(struct scope *scope, const struct node *node, struct source *source)
{
    return print_synapse(scope, node->key, AS_POINTS, source_add_bytes(source));
}

bool generate_lines_info(struct scope *scope, const struct node *node, struct source *source)
{
    return print_info(scope, AS_LINES, source_add_bytes(source));
}

bool generate_lines_of_cell(struct scope *scope, const struct node *node, struct source *source)
{
    return print_cell(scope, node, AS_LINES, source_add_bytes(source));
}

bool find_line(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    return has_synapse(scope, name, AS_LINES, found);
}

bool generate_line(struct scope *scope, const struct node *node, struct source *source)
{
    return print_synapse(scope, node->key, AS_LINES, source_add_bytes(source));
}
