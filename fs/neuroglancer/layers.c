/* Each layer is one function of the scene. */
#include "neuroglancer/layers.h"

#include "neuroglancer/precomputed.h"
#include "neuroglancer/tree.h"

#include <math.h>

#define CELLS_LAYER "cells"
#define SOMATA_LAYER "somata"
#define SMALL_WINDOW_PIXELS 8e5
/* No rate has it, as some types' colours would. */
#define SPIKE_COLOUR "#0064ff"

/* A round number that no cell passes, or 0 without a run. */
static double top_rate_hz(const struct activity *activity)
{
    double top = 1;
    for (size_t i = 0; activity && i < activity->cell_count; i++)
        top = fmax(top, cell_rate_hz(&activity->cells[i]));
    double step = pow(10, floor(log10(top)));
    return activity ? ceil(top / step) * step : 0;
}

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
    g_autofree char *shader = shader_for_chunks(MAX(scene->most_cells, 1));
    cJSON *layer = add_annotations(layers, scene, "chunks", "chunks", shader);
    add_source(layer, scene, CENTRES_FOLDER);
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

void layers_describe(const struct scene *scene, cJSON *state)
{
    cJSON *layers = cJSON_AddArrayToObject(state, "layers");
    for (size_t i = 0; i < G_N_ELEMENTS(layer_makers); i++)
        layer_makers[i](layers, scene);
    add_panels(state, scene);
}
