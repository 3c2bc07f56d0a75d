/* The probability that two cells are connected, by the distance between their somata. */
#pragma once

#include "census/somata.h"

/* For a render_fn. Files share it for as long as the network is unchanged. */
struct distances *distances_get(struct scope *scope, struct content *content, const char *tag);

typedef struct distances Distances;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Distances, g_atomic_rc_box_release)
