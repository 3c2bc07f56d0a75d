/* Where the first view looks from: the front, a little from above and from the side, with z up. */
#pragma once

#include "format/pictures/plot.h"
#include "format/printers/json.h"

/* What must be in view, along the camera's own axes. Start with zeros. */
struct frame {
    struct bounds bounds;
};

void frame_add(struct frame *frame, const double xyz[3]);

/* Adds the camera to the viewer's state. */
void frame_describe(const struct frame *frame, cJSON *state);
