/* A scene says what the first view is about. Each layer is one function of it. */
#include "neuroglancer/first_view.h"

#include "base/hash.h"
#include "census/somata.h"
#include "format/morphology.h"
#include "format/pictures/figure.h"
#include "neuroglancer/activity.h"
#include "neuroglancer/camera.h"
#include "neuroglancer/precomputed.h"
#include "neuroglancer/pyramid.h"
#include "neuroglancer/shaders.h"
#include "view/directory.h"

#include <math.h>

#define CELLS_LAYER "cells"
#define SOMATA_LAYER "somata"
#define SMALL_WINDOW_PIXELS 8e5
#define EXAMPLE_AXON_UM 120.0
#define PICKED_AXON_UM 400.0
#define PLAYED_MS_PER_S 25
/* No rate has it, as some types' colours would. */
#define SPIKE_COLOUR "#0064ff"

struct scene {
    const char *address;
    const struct roster *roster;
    struct pyramid pyramid;
    struct look *types;
    uint64_t *examples; /* a segment for each type, or 0 */
    uint64_t picked;    /* a segment, or 0 */
    struct frame frame;
    bsb_names *tags;
    struct activity *activity;   /* of the run that is shown, if any */
    char *run_name, *run_folder; /* the latter as it follows the address */
};

static void scene_clear(struct scene *scene)
{
    g_free(scene->types);
    g_free(scene->examples);
    bsb_free(scene->tags);
    g_clear_pointer(&scene->activity, activity_unref);
    g_free(scene->run_name);
    g_free(scene->run_folder);
}

/* ---- The scene ---- */

static void position_of(const struct annotation *soma, double xyz[3])
{
    for (size_t k = 0; k < 3; k++)
        xyz[k] = soma->words[k].real;
}

/* The marks are those of summary/plot.svg. The more types there are, and the more somata one shows,
 * the smaller its marks. */
static void choose_looks(struct scene *scene, const struct dots *shown, const GArray *groups)
{
    g_autofree size_t *marks = dots_choose_marks(groups);
    for (size_t i = 0; i < scene->roster->count; i++) {
        const struct cell_type *type = &scene->roster->types[i];
        double crowd = (double)(MAX(shown[i].bounds.points, 1) * MAX(scene->roster->count / 8, 1));
        double pixels = 20 / pow(crowd, 0.29);
        scene->types[i] =
            (struct look){type->name, mark_of(marks[i]), type->placed ? CLAMP(pixels, 1, 8) : 0};
    }
}

/* The cell of the sample that is nearest to `target`, among those that have a morphology. */
static bool choose_example(struct scope *scope, struct scene *scene, size_t type,
                           const GArray *sample, const double target[3])
{
    AUTO_RESULT bsb_column_info *column = NULL;
    bsb_cells all = {.type = scene->roster->types[type].name};
    if (!ASK(scope, bsb_placement_describe, &all, BSB_MORPHOLOGY, NULL, &column))
        return false;
    double nearest = INFINITY;
    for (size_t i = 0; column->stored_rows && i < sample->len; i++) {
        const struct annotation *soma = &g_array_index(sample, struct annotation, i);
        if (segment_type(soma->id) != type)
            continue;
        double xyz[3];
        position_of(soma, xyz);
        double distance = squared_distance(xyz, target);
        bool has = false;
        CELL(cell);
        if (distance < nearest && !(segment_load(scope, scene->roster, soma->id, &cell) &&
                                    cell_has_morphology(scope, &cell, &has)))
            return false;
        if (has) {
            nearest = distance;
            scene->examples[type] = soma->id;
        }
    }
    return true;
}

/* An axon can run for millimetres, and would leave all else too small. So it is framed only where
 * it is this near to its soma. */
static bool frame_cell(struct scope *scope, const struct roster *roster, uint64_t segment,
                       double axon_um, struct frame *frame)
{
    CELL(cell);
    AUTO_RESULT bsb_morphology *morphology = NULL;
    if (!segment_load(scope, roster, segment, &cell) ||
        !cell_place_morphology(scope, &cell, &morphology))
        return false;
    if (is_placed(cell.position))
        frame_add(frame, cell.position);
    if (!morphology)
        return true;
    g_autofree uint8_t *types = g_new(uint8_t, morphology->point_count + 1);
    swc_standard_types(morphology, types);
    for (size_t row = 0; row < morphology->point_count; row++) {
        const double *point = morphology_point(morphology, (int64_t)row);
        bool is_far = squared_distance(point, cell.position) > axon_um * axon_um;
        if (is_placed(point) && !(types[row] == SWC_AXON && is_far))
            frame_add(frame, point);
    }
    return true;
}

/* The examples stand side by side near the front, where the other somata hide them least. */
static bool choose_examples(struct scope *scope, struct scene *scene, const struct dots *shown,
                            const GArray *sample)
{
    for (size_t i = 0; i < scene->roster->count; i++) {
        const struct bounds *own = &shown[i].bounds;
        const double shares[3] = {(double)(i + 1) / (double)(scene->roster->count + 1), 0.1, 0.5};
        double target[3];
        for (size_t k = 0; k < 3; k++)
            target[k] = own->low[k] + shares[k] * (own->high[k] - own->low[k]);
        if (!choose_example(scope, scene, i, sample, target) ||
            (scene->examples[i] &&
             !frame_cell(scope, scene->roster, scene->examples[i], EXAMPLE_AXON_UM, &scene->frame)))
            return false;
    }
    return true;
}

static bool survey(struct scope *scope, struct scene *scene)
{
    size_t count = scene->roster->count;
    g_autoptr(GArray) sample =
        pyramid_read(scope, scene->roster, &scene->pyramid, 0, (uint32_t[3]){0});
    if (!sample)
        return false;
    g_autoptr(GArray) groups = g_array_new(false, true, sizeof(struct dots));
    struct dots *shown = (struct dots *)g_array_set_size(groups, (unsigned)count)->data;
    for (size_t i = 0; i < count; i++)
        shown[i].total = scene->roster->types[i].cells;
    for (size_t i = 0; i < sample->len; i++) {
        const struct annotation *soma = &g_array_index(sample, struct annotation, i);
        double xyz[3];
        position_of(soma, xyz);
        bounds_add(&shown[segment_type(soma->id)].bounds, xyz);
        frame_add(&scene->frame, xyz);
    }
    scene->types = g_new0(struct look, count + 1);
    scene->examples = g_new0(uint64_t, count + 1);
    choose_looks(scene, shown, groups);
    return choose_examples(scope, scene, shown, sample);
}

/* The path is looked up in cells/, so that a type is spelled as it is there. */
static bool find_picked(struct scope *scope, struct scene *scene, const char *name)
{
    g_autofree char *path = g_strconcat("cells/", name, NULL);
    g_autoptr(Node) node = node_resolve(scope->view, path, false);
    if (!node && !failed_with(ENOENT) && !failed_with(ENOTDIR))
        return false;
    uint64_t id;
    if (!node || !same(node->path, path) || !node->row->children || !node->key ||
        !name_is_number(node->key, &id))
        return fail(ENOENT, "there is no cell %s: give its type and id, as in cells/TYPE/ID", name);
    scene->picked = segment_of(roster_find(scene->roster, node->object), id);
    return true;
}

/* A cell without a morphology is shown among its neighbours, and an entity in the whole network. */
static bool frame_picked(struct scope *scope, struct scene *scene)
{
    struct frame frame = {0};
    if (!frame_cell(scope, scene->roster, scene->picked, PICKED_AXON_UM, &frame))
        return false;
    if (frame.bounds.points)
        scene->frame = frame;
    return true;
}

/* Between two scopes, as it takes a pass over the spikes. */
static bool find_activity(struct view *view, struct scene *scene, const char *name)
{
    g_autoptr(Run) run = NULL;
    SCOPE(scope);
    if (!scope_read(&scope, view) || !run_choose(&scope, name, &run))
        return false;
    if (!run)
        return true;
    g_autofree char *path =
        directory_path_of(view, "neuroglancer/results", (const char *[]){run->name, NULL});
    scope_end(&scope);
    if (!path || !(scene->activity = activity_get(view, run, false)))
        return false;
    scene->run_name = g_strdup(run->name);
    scene->run_folder = g_uri_escape_string(strchr(path, '/') + 1, "/", false);
    return true;
}

/* A round number that no cell passes, or 0 without a run. */
static double top_rate_hz(const struct activity *activity)
{
    double top = 1;
    for (size_t i = 0; activity && i < activity->cell_count; i++)
        top = fmax(top, cell_rate_hz(&activity->cells[i]));
    double step = pow(10, floor(log10(top)));
    return activity ? ceil(top / step) * step : 0;
}

/* ---- The layers ---- */

/* The run's folder of that name if there is a run, and otherwise the network's. */
static char *folder_of(const struct scene *scene, const char *name)
{
    return scene->activity ? g_strconcat(scene->run_folder, "/", name, NULL) : g_strdup(name);
}

static void add_source(cJSON *layer, const struct scene *scene, const char *folder)
{
    g_autofree char *url = g_strconcat("precomputed://", scene->address, folder, NULL);
    cJSON_AddItemToArray(cJSON_GetObjectItem(layer, "source"), json_text(url));
}

static cJSON *add_layer(cJSON *layers, const struct scene *scene, const char *type,
                        const char *name, const char *folder)
{
    cJSON *layer = json_add_object(layers);
    cJSON_AddStringToObject(layer, "type", type);
    cJSON_AddStringToObject(layer, "name", name);
    cJSON_AddArrayToObject(layer, "source");
    add_source(layer, scene, folder);
    cJSON_AddFalseToObject(layer, "codeVisible");
    return layer;
}

static cJSON *add_annotations(cJSON *layers, const struct scene *scene, const char *name,
                              const char *folder, const char *shader)
{
    cJSON *layer = add_layer(layers, scene, "annotation", name, folder);
    cJSON_AddStringToObject(layer, "shader", shader);
    cJSON_AddStringToObject(layer, "tab", "rendering");
    return layer;
}

/* The relationships end in NULL. With `filters`, only what belongs to the picked cells is drawn. */
static void link_to_cells(cJSON *layer, const char *const *relationships, bool filters)
{
    cJSON *links = cJSON_AddObjectToObject(layer, "linkedSegmentationLayer");
    cJSON *filter = cJSON_AddArrayToObject(layer, "filterBySegmentation");
    for (; *relationships; relationships++) {
        cJSON_AddStringToObject(links, *relationships, CELLS_LAYER);
        if (filters)
            cJSON_AddItemToArray(filter, json_text(*relationships));
    }
    cJSON_AddFalseToObject(layer, "ignoreNullSegmentFilter");
}

static cJSON *add_skeletons(cJSON *layers, const struct scene *scene, const char *name,
                            const char *shader)
{
    cJSON *layer = add_layer(layers, scene, "segmentation", name, "cells");
    cJSON *rendering = cJSON_AddObjectToObject(layer, "skeletonRendering");
    if (shader)
        cJSON_AddStringToObject(rendering, "shader", shader);
    cJSON_AddNumberToObject(rendering, "lineWidth3d", 2.5);
    cJSON_AddStringToObject(layer, "tab", "segments");
    return layer;
}

static void add_somata(cJSON *layers, const struct scene *scene)
{
    g_autofree char *shader = shader_for_somata(
        scene->types, scene->roster->count, &scene->pyramid.bounds, top_rate_hz(scene->activity));
    g_autofree char *folder = folder_of(scene, "somata");
    cJSON *layer = add_annotations(layers, scene, SOMATA_LAYER, folder, shader);
    link_to_cells(layer, (const char *[]){"cell", NULL}, false);
    /* The viewer draws one soma to each square of this side. A small window then needs no more than
     * level 0, and a network that has no other level is always whole. */
    double spacing = sqrt(SMALL_WINDOW_PIXELS / (double)MAX(scene->pyramid.levels->limit, 1));
    cJSON_AddNumberToObject(layer, "projectionAnnotationSpacing",
                            scene->pyramid.count > 1 ? spacing : 1);
    if (scene->picked)
        cJSON_AddTrueToObject(cJSON_AddObjectToObject(layer, "shaderControls"), "faint");
}

static void add_examples(cJSON *layers, const struct scene *scene)
{
    cJSON *layer = add_skeletons(layers, scene, "examples", NULL);
    cJSON *segments = cJSON_AddArrayToObject(layer, "segments");
    cJSON *colours_of = cJSON_AddObjectToObject(layer, "segmentColors");
    for (size_t i = 0; i < scene->roster->count; i++) {
        if (!scene->examples[i])
            continue;
        cJSON *segment = json_segment(scene->examples[i]);
        cJSON_AddStringToObject(colours_of, segment->valuestring, scene->types[i].mark.colour);
        cJSON_AddItemToArray(segments, segment);
    }
    cJSON_AddBoolToObject(layer, "visible", !scene->picked);
    /* Or a double click would take the example away. */
    cJSON_AddFalseToObject(layer, "pick");
}

static void add_cells(cJSON *layers, const struct scene *scene)
{
    cJSON *layer = add_skeletons(layers, scene, CELLS_LAYER, shader_for_cells);
    cJSON *segments = cJSON_AddArrayToObject(layer, "segments");
    if (scene->picked)
        cJSON_AddItemToArray(segments, json_segment(scene->picked));
    if (!scene->activity)
        return;
    g_autofree char *rates = folder_of(scene, "rates");
    add_source(layer, scene, rates);
    /* The condition leaves out the cells that have no rate, which the viewer would sort anywhere.
     */
    cJSON_AddStringToObject(layer, "segmentQuery", ">" RATE_PROPERTY " " RATE_PROPERTY ">=0");
}

static void add_synapses(cJSON *layers, const struct scene *scene)
{
    g_autofree struct look *sets = g_new(struct look, scene->tags->count + 1);
    for (size_t i = 0; i < scene->tags->count; i++)
        sets[i] = (struct look){scene->tags->names[i], mark_of(i % LAST_MARK), 5};
    g_autofree char *shader = shader_for_synapses(sets, scene->tags->count);
    cJSON *layer = add_annotations(layers, scene, "synapses", "synapses", shader);
    add_source(layer, scene, "lines");
    link_to_cells(layer, (const char *[]){"pre", "post", NULL}, true);
}

/* Without it, a cell that has no morphology would look the same once it is picked. */
static void add_picked_somata(cJSON *layers, const struct scene *scene)
{
    link_to_cells(add_annotations(layers, scene, "picked", "somata", shader_for_picked_somata),
                  (const char *[]){"cell", NULL}, true);
}

static void add_chunks(cJSON *layers, const struct scene *scene)
{
    cJSON *layer = add_annotations(layers, scene, "chunks", "chunks", shader_for_chunks);
    cJSON_AddNumberToObject(layer, "projectionAnnotationSpacing", 1);
    cJSON_AddFalseToObject(layer, "visible");
}

static void add_spikes(cJSON *layers, const struct scene *scene)
{
    if (!scene->activity)
        return;
    g_autofree struct look *types = g_new(struct look, scene->roster->count + 1);
    for (size_t i = 0; i < scene->roster->count; i++) {
        types[i] = scene->types[i];
        types[i].mark.colour = SPIKE_COLOUR;
    }
    g_autofree char *shader = shader_for_spikes(types, scene->roster->count);
    g_autofree char *folder = folder_of(scene, "spikes");
    cJSON *layer = add_annotations(layers, scene, "spikes", folder, shader);
    link_to_cells(layer, (const char *[]){"cell", NULL}, false);
    cJSON_AddNumberToObject(layer, "projectionAnnotationSpacing", 1);
}

/* The keys from 1 on hide and show them, in this order. */
static void (*const layer_makers[])(cJSON *layers, const struct scene *scene) = {
    add_somata, add_examples, add_cells, add_picked_somata, add_synapses, add_chunks, add_spikes,
};

/* ---- The state ---- */

static void add_panels(cJSON *state, const struct scene *scene)
{
    cJSON *settings = cJSON_AddObjectToObject(state, "selectedLayer");
    cJSON_AddStringToObject(settings, "layer", scene->picked ? "synapses" : SOMATA_LAYER);
    cJSON_AddTrueToObject(settings, "visible");
    cJSON_AddNumberToObject(settings, "size", 340);
    cJSON *selection = cJSON_AddObjectToObject(state, "selection");
    cJSON_AddTrueToObject(selection, "visible");
    cJSON_AddNumberToObject(selection, "size", 340);
    cJSON_AddNumberToObject(selection, "flex", 0.6);
}

/* Time is the fourth coordinate of the view. It stands at the start, beside a button that plays. */
static void add_clock(cJSON *state, const struct activity *activity)
{
    dimensions_add_time(cJSON_GetObjectItem(state, "dimensions"), 1);
    cJSON_AddItemToArray(cJSON_GetObjectItem(state, "position"), json_real(activity->start_ms));
    cJSON *playback = cJSON_AddObjectToObject(cJSON_AddObjectToObject(state, "velocity"), "t");
    cJSON_AddNumberToObject(playback, "velocity", PLAYED_MS_PER_S);
    cJSON_AddStringToObject(playback, "atBoundary", "loop");
}

/* After a failure to show a part: whether the view goes on without it. */
static bool pass_over(const char *name, GString *note)
{
    const struct failure *failure = failure_current();
    if (failure->is_passing || failed_with(EINTR) || failed_with(ESTALE) || (name && !note))
        return false;
    if (note)
        g_string_append_printf(note, "%s. ", failure->message);
    return true;
}

static bool set_scene(struct scope *scope, struct scene *scene, const char *cell, GString *note)
{
    if (cell && !find_picked(scope, scene, cell) && !pass_over(cell, note))
        return false;
    if (!pyramid_get(scope, scene->roster, &scene->pyramid) ||
        !ASK(scope, bsb_connectivity_list, &scene->tags))
        return false;
    return survey(scope, scene) && (!scene->picked || frame_picked(scope, scene));
}

bool first_view_version(struct view *view, uint64_t *version)
{
    SCOPE(scope);
    if (!scope_read(&scope, view) || !ASK(&scope, bsb_object_version, "/", version))
        return false;
    g_autoptr(Runs) runs = runs_get(&scope);
    for (unsigned i = 0; runs && i < runs->runs->len; i++)
        *version = hash_number(*version, run_identity(runs->runs->pdata[i]));
    return runs;
}

bool first_view_print(struct view *view, const char *address, struct first_view wanted,
                      GString *out, GString *note)
{
    __attribute__((cleanup(scene_clear))) struct scene scene = {.address = address};
    if (!find_activity(view, &scene, wanted.run) && !pass_over(wanted.run, note))
        return false;
    SCOPE(scope);
    g_autoptr(Memo) memo = NULL;
    if (!scope_read(&scope, view) || !(scene.roster = roster_get(&scope, &memo)) ||
        !set_scene(&scope, &scene, wanted.cell, note))
        return false;
    g_autoptr(cJSON) state = cJSON_CreateObject();
    g_autofree char *network = g_path_get_basename(bsb_engine_path(view->engine));
    g_autofree char *title = g_strjoin(": ", network, scene.run_name, NULL);
    cJSON_AddStringToObject(state, "title", title);
    frame_describe(&scene.frame, state);
    if (scene.activity)
        add_clock(state, scene.activity);
    /* Finer levels are loaded as the volume in view shrinks, so its depth must follow the zoom. */
    if (scene.pyramid.count > 1)
        cJSON_AddNumberToObject(state, "projectionDepth", -2);
    cJSON_AddStringToObject(state, "projectionBackgroundColor", "#ffffff");
    cJSON_AddFalseToObject(state, "showAxisLines");
    cJSON_AddFalseToObject(state, "showSlices");
    cJSON *layers = cJSON_AddArrayToObject(state, "layers");
    for (size_t i = 0; i < G_N_ELEMENTS(layer_makers); i++)
        layer_makers[i](layers, &scene);
    add_panels(state, &scene);
    json_print_line(out, state);
    return true;
}
