/* Where the first view looks from: the front, a little from above and from the side, with z up. */
#pragma once

#include "format/pictures/plot.h"
#include "format/printers/json.h"

/* Adds the camera to the viewer's state, with all of the box in frame. */
void camera_frame(cJSON *state, const struct bounds *bounds);
