#include "neuroglancer/camera.h"

#include "neuroglancer/precomputed.h"

#include <math.h>

/* In radians: about z, and then down from the horizon. */
#define TURN 0.35
#define TILT 0.25
/* The space to show around what is only a point. */
#define LEAST_UM 50.0
#define MARGIN_FACTOR 1.12

/* The viewer's camera looks along z with y down, so it is first tipped over about x. */
void camera_frame(cJSON *state, const struct bounds *bounds)
{
    double tip = -(G_PI / 2 + TILT);
    double quaternion[4] = {cos(TURN / 2) * sin(tip / 2), sin(TURN / 2) * sin(tip / 2),
                            sin(TURN / 2) * cos(tip / 2), cos(TURN / 2) * cos(tip / 2)};
    double centre[3];
    double size[3];
    for (size_t k = 0; k < 3; k++) {
        centre[k] = (bounds->low[k] + bounds->high[k]) / 2;
        size[k] = bounds->high[k] - bounds->low[k];
    }
    double width = size[0] * cos(TURN) + size[1] * sin(TURN);
    double along = size[0] * sin(TURN) + size[1] * cos(TURN);
    double height = size[2] * cos(TILT) + along * sin(TILT);
    /* The viewer cuts off what is nearer than 0.45 of the frame's height. */
    double depth = along * cos(TILT) + size[2] * sin(TILT);
    double scale = MARGIN_FACTOR * fmax(fmax(width, height), fmax(depth, LEAST_UM));
    cJSON_AddItemToObject(state, "dimensions", json_dimensions());
    cJSON_AddItemToObject(state, "position", json_reals(centre, 3));
    cJSON_AddItemToObject(state, "projectionOrientation", json_reals(quaternion, 4));
    cJSON_AddItemToObject(state, "projectionScale", json_real(scale));
    cJSON *layout = cJSON_AddObjectToObject(state, "layout");
    cJSON_AddStringToObject(layout, "type", "3d");
    cJSON_AddTrueToObject(layout, "orthographicProjection");
}
