/* The room that a configuration gives to a cell type, and the density that it asks for. */
#pragma once

#include <cJSON.h>

/* `config` is the active configuration as format/json_value.h holds it, or NULL. The volume is the
 * sum over the partitions in which the type is placed, each counted once. Either figure is NaN
 * where the configuration does not settle it. */
void partitions_measure(const cJSON *config, const char *type, double *volume_mm3,
                        double *configured_per_mm3);
