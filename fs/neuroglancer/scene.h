/* What the first view is about: the looks of the types, the cells and the run that it shows, and
 * what must be in frame. */
#pragma once

#include "neuroglancer/activity.h"
#include "neuroglancer/camera.h"
#include "neuroglancer/pyramid.h"
#include "neuroglancer/shaders.h"

/* What the user has asked to see. Either may be NULL. */
struct first_view {
    const char *cell; /* TYPE/ID as in cells/; otherwise the whole network */
    const char *run;  /* as in results/; otherwise the latest that can be shown */
};

struct scene {
    const char *address;
    struct memo *memo; /* which holds the roster */
    const struct roster *roster;
    struct pyramid pyramid;
    struct look *types;
    uint64_t *examples; /* a segment for each type, or 0 */
    uint64_t picked;    /* a segment, or 0 */
    struct frame frame;
    bsb_names *tags;
    uint32_t most_cells;         /* of a chunk */
    struct activity *activity;   /* of the run that is shown, if any */
    char *run_name, *run_folder; /* the latter as it follows the address */
};

/* Fills a scene that has only its address. first_view_print says what `note` is for. */
bool scene_set(struct scene *scene, struct view *view, struct first_view wanted, GString *note);
void scene_clear(struct scene *scene);

typedef struct scene Scene;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)
