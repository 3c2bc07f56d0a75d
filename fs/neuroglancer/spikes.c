/* results/RUN/spikes/: a point in space and time for each spike, at its cell's soma. A tile is a
 * slab of time. A spike's id is its place among the run's, by type and then by time. */
#include "neuroglancer/activity.h"
#include "neuroglancer/precomputed.h"
#include "neuroglancer/pyramid.h"
#include "neuroglancer/tree.h"
#include "results/cells.h"

/* The unit of the fourth coordinate. The viewer fades a point in and out over one unit on either
 * side of its time. A power of two changes no digit. */
#define UNIT_MS 2.0

enum { TIME_WORD = 3, TYPE_WORD, SPIKE_WORDS };
enum { SLAB_SPIKES = 1 << 15, BATCH_CELLS = 1 << 14 };

struct slabs {
    double start_ms, width_ms;
    uint64_t count, spikes_each;
};

/* The last one reaches past the end, at which a cell can still fire. */
static struct slabs slabs_of(const struct activity *activity)
{
    uint64_t spikes = 0;
    for (size_t i = 0; i < activity->group_count; i++)
        spikes += activity->groups[i].spikes;
    bool has_time = activity->stop_ms >= activity->start_ms;
    double start_ms = has_time ? floor(activity->start_ms / UNIT_MS) * UNIT_MS : 0;
    double units = has_time ? floor((activity->stop_ms - start_ms) / UNIT_MS) + 1 : 1;
    double width = ceil(units / ceil((double)MAX(spikes, 1) / SLAB_SPIKES));
    uint64_t count = (uint64_t)ceil(units / width);
    return (struct slabs){start_ms, width * UNIT_MS, count, spikes / count};
}

static void append_time(cJSON *object, const char *key, double units)
{
    cJSON_AddItemToArray(cJSON_GetObjectItem(object, key), json_real(units));
}

static bool print_info(struct scope *scope, const struct node *node,
                       const struct activity *activity, GString *out)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    struct pyramid pyramid;
    if (!roster || !pyramid_get(scope, roster, &pyramid))
        return false;
    struct slabs slabs = slabs_of(activity);
    double size_um[3];
    for (size_t k = 0; k < 3; k++)
        size_um[k] = pyramid.bounds.high[k] - pyramid.bounds.low[k];
    g_autoptr(cJSON) info = annotations_describe("point", &pyramid.bounds);
    annotations_add_property(info, "type", "uint32", "The cell type", roster->names);
    annotations_add_relationship(info, "cell");
    annotations_add_level(info, (uint32_t[]){1, 1, 1}, size_um, slabs.spikes_each);
    cJSON *level = cJSON_GetObjectItem(info, "spatial")->child;
    dimensions_add_time(cJSON_GetObjectItem(info, "dimensions"), UNIT_MS);
    append_time(info, "lower_bound", slabs.start_ms / UNIT_MS);
    append_time(info, "upper_bound",
                (slabs.start_ms + (double)slabs.count * slabs.width_ms) / UNIT_MS);
    append_time(level, "chunk_size", slabs.width_ms / UNIT_MS);
    cJSON_AddItemToArray(cJSON_GetObjectItem(level, "grid_shape"),
                         json_integer((int64_t)slabs.count));
    json_print(out, info);
    return true;
}

/* ---- Where the recorded cells lie ---- */

struct place {
    float xyz[3]; /* NaN for an entity */
};

static bool load_places(struct scope *scope, const struct cell_group *group, struct place *places)
{
    g_autofree double *xyz = g_new(double, (size_t)3 * BATCH_CELLS);
    for (size_t first = 0; first < group->count; first += BATCH_CELLS) {
        size_t count = MIN(group->count - first, BATCH_CELLS);
        if (!group_load(scope, group, NULL, first, count, xyz, NULL))
            return false;
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k < 3; k++)
                places[first + i].xyz[k] = is_placed(xyz + 3 * i) ? (float)xyz[3 * i + k] : NAN;
    }
    return true;
}

static bool find_places(struct scope *scope, const void *question, struct memo *memo)
{
    const struct activity *activity = question;
    struct place *places = memo->value = allocate(activity->cell_count, sizeof *places);
    memo->bytes = activity->cell_count * sizeof *places;
    for (size_t i = 0; places && i < activity->group_count; i++) {
        const struct cell_group *group = &activity->groups[i];
        if (!load_places(scope, group, places + (group->cells - activity->cells)))
            return false;
    }
    return places;
}

/* ---- Lists of spikes ---- */

struct selection {
    double from_ms, to_ms;
    uint64_t first_id, end_id;
    uint64_t segment; /* or 0 for all cells */
};

static const struct selection everything = {-INFINITY, INFINITY, 0, .end_id = UINT64_MAX};

struct gathering {
    const struct activity *activity;
    const struct place *places;
    struct selection wanted;
    GArray *points;
    uint64_t segment; /* of the last of them */
};

/* `id` is that of the group's first spike. Gives how many it has. */
static size_t gather_group(struct gathering *gathering, const struct cell_group *group, size_t type,
                           uint64_t id)
{
    const struct activity *activity = gathering->activity;
    const struct selection *wanted = &gathering->wanted;
    struct spikes all = activity_spikes(activity, group, -INFINITY, INFINITY);
    struct spikes some = activity_spikes(activity, group, wanted->from_ms, wanted->to_ms);
    if (!some.count || (wanted->segment && segment_type(wanted->segment) != type))
        return all.count;
    uint64_t first = id + (uint64_t)(some.spikes - all.spikes);
    for (uint64_t at = MAX(first, wanted->first_id); at < MIN(first + some.count, wanted->end_id);
         at++) {
        const struct spike *spike = &all.spikes[at - id];
        const float *xyz = gathering->places[spike->cell].xyz;
        uint64_t segment = segment_of(type, (uint64_t)activity->cells[spike->cell].id);
        if (isnan(*xyz) || (wanted->segment && wanted->segment != segment))
            continue;
        struct annotation point = {at, {{xyz[0]}, {xyz[1]}, {xyz[2]}}};
        point.words[TIME_WORD].real = (float)(spike->time_ms / UNIT_MS);
        point.words[TYPE_WORD].whole = (uint32_t)type;
        g_array_append_val(gathering->points, point);
        gathering->segment = segment;
    }
    return all.count;
}

/* `*segment`, if given, gets the cell of the last point. */
static GArray *gather(struct scope *scope, const struct activity *activity, struct selection wanted,
                      uint64_t *segment)
{
    g_autoptr(Memo) memo = NULL;
    const struct roster *roster = roster_get(scope, &memo);
    g_autoptr(Memo) places = roster ? memo_get(scope, find_places, activity, "places %" PRIx64,
                                               run_identity(activity->run))
                                    : NULL;
    if (!places)
        return NULL;
    struct gathering gathering = {activity, places->value, wanted, .points = annotations_new()};
    uint64_t id = 0;
    for (const struct cell_group *group = activity->groups;
         group < activity->groups + activity->group_count; group++)
        id += gather_group(&gathering, group, roster_find(roster, group->type), id);
    if (segment)
        *segment = gathering.segment;
    return gathering.points;
}

static bool print_list(struct scope *scope, const struct activity *activity,
                       struct selection wanted, GString *out)
{
    g_autoptr(GArray) points = gather(scope, activity, wanted, NULL);
    if (!points)
        return false;
    annotations_shuffle(points);
    annotations_print(out, points, SPIKE_WORDS);
    return true;
}

#define SLAB_PREFIX "0_0_0_"

static bool parse_slab(const char *name, uint64_t *slab)
{
    return g_str_has_prefix(name, SLAB_PREFIX) && name_is_number(name + strlen(SLAB_PREFIX), slab);
}

static bool print_slab(struct scope *scope, const struct node *node,
                       const struct activity *activity, GString *out)
{
    struct slabs slabs = slabs_of(activity);
    struct selection wanted = everything;
    uint64_t slab;
    if (!parse_slab(node->key, &slab) || slab >= slabs.count)
        return fail(ENOENT, "the run has no such time");
    wanted.from_ms = slabs.start_ms + (double)slab * slabs.width_ms;
    wanted.to_ms = wanted.from_ms + slabs.width_ms;
    return print_list(scope, activity, wanted, out);
}

static bool print_of_cell(struct scope *scope, const struct node *node,
                          const struct activity *activity, GString *out)
{
    struct selection wanted = everything;
    return name_is_number(node->key, &wanted.segment) && print_list(scope, activity, wanted, out);
}

static bool print_spike(struct scope *scope, const struct node *node,
                        const struct activity *activity, GString *out)
{
    struct selection wanted = everything;
    uint64_t segment;
    name_is_number(node->key, &wanted.first_id);
    wanted.end_id = wanted.first_id + 1;
    g_autoptr(GArray) points = gather(scope, activity, wanted, &segment);
    if (!points || !(points->len || fail(ENOENT, "the run has no such spike")))
        return false;
    annotation_print(out, (struct annotation *)points->data, SPIKE_WORDS, &segment, 1);
    return true;
}

/* Whether the run has them is known only after a pass, and so is left to the reading. */

bool find_slab(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    *found = parse_slab(name, &(uint64_t){0});
    return true;
}

bool find_spike(struct scope *scope, const struct node *directory, const char *name, bool *found)
{
    *found = name_is_number(name, &(uint64_t){0});
    return true;
}

bool generate_spikes_info(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_info, false);
}

bool generate_slab(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_slab, true);
}

bool generate_spikes_of_cell(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_of_cell, true);
}

bool generate_spike(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_printed(scope, node, source, print_spike, true);
}
