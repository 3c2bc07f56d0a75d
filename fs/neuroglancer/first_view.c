#include "neuroglancer/first_view.h"

#include "base/hash.h"
#include "neuroglancer/layers.h"
#include "neuroglancer/precomputed.h"

#define PLAYED_MS_PER_S 25

/* Time is the fourth coordinate of the view. It stands at the start, beside a button that plays. */
static void add_clock(cJSON *state, const struct activity *activity)
{
    dimensions_add_time(cJSON_GetObjectItem(state, "dimensions"), 1);
    cJSON_AddItemToArray(cJSON_GetObjectItem(state, "position"), json_real(activity->start_ms));
    cJSON *playback = cJSON_AddObjectToObject(cJSON_AddObjectToObject(state, "velocity"), "t");
    cJSON_AddNumberToObject(playback, "velocity", PLAYED_MS_PER_S);
    cJSON_AddStringToObject(playback, "atBoundary", "loop");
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
    g_auto(Scene) scene = {.address = address};
    if (!scene_set(&scene, view, wanted, note))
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
    layers_describe(&scene, state);
    json_print_line(out, state);
    return true;
}
