#include "neuroglancer/camera.h"

#include "neuroglancer/precomputed.h"

#include <math.h>

/* In radians. The viewer's camera looks along z with y down, so it is tipped over about x, and
 * then turned about z. */
#define TIP (-(G_PI / 2 + 0.25))
#define TURN 0.35
/* The space to show around what is only a point. */
#define LEAST_UM 100.0
#define MARGIN_FACTOR 1.12

static void rotate(double angle, double *u, double *v)
{
    double turned = cos(angle) * *u - sin(angle) * *v;
    *v = sin(angle) * *u + cos(angle) * *v;
    *u = turned;
}

void frame_add(struct frame *frame, const double xyz[3])
{
    double seen[3] = {xyz[0], xyz[1], xyz[2]};
    rotate(-TURN, &seen[0], &seen[1]);
    rotate(-TIP, &seen[1], &seen[2]);
    bounds_add(&frame->bounds, seen);
}

/* The depth counts too, as the viewer cuts off what is nearer than 0.45 of the picture's height. */
void frame_describe(const struct frame *frame, cJSON *state)
{
    double quaternion[4] = {cos(TURN / 2) * sin(TIP / 2), sin(TURN / 2) * sin(TIP / 2),
                            sin(TURN / 2) * cos(TIP / 2), cos(TURN / 2) * cos(TIP / 2)};
    double centre[3];
    double longest = LEAST_UM;
    for (size_t k = 0; k < 3; k++) {
        centre[k] = (frame->bounds.low[k] + frame->bounds.high[k]) / 2;
        longest = fmax(longest, frame->bounds.high[k] - frame->bounds.low[k]);
    }
    rotate(TIP, &centre[1], &centre[2]);
    rotate(TURN, &centre[0], &centre[1]);
    cJSON_AddItemToObject(state, "dimensions", json_dimensions());
    cJSON_AddItemToObject(state, "position", json_reals(centre, 3));
    cJSON_AddItemToObject(state, "projectionOrientation", json_reals(quaternion, 4));
    cJSON_AddItemToObject(state, "projectionScale", json_real(MARGIN_FACTOR * longest));
    cJSON *layout = cJSON_AddObjectToObject(state, "layout");
    cJSON_AddStringToObject(layout, "type", "3d");
    cJSON_AddTrueToObject(layout, "orthographicProjection");
}
