/* The layers of the first view, and the panels that are open on them. */
#pragma once

#include "neuroglancer/scene.h"

void layers_describe(const struct scene *scene, cJSON *state);
