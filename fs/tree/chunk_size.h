#pragma once

#include "format/printers/json.h"

#include <math.h>

/* Three numbers, or null until the first placement. */
static inline cJSON *json_chunk_size(const bsb_network_info *network)
{
    if (isnan(network->chunk_size[0]))
        return cJSON_CreateNull();
    cJSON *size = cJSON_CreateArray();
    for (size_t k = 0; k < 3; k++)
        cJSON_AddItemToArray(size, json_real(network->chunk_size[k]));
    return size;
}
