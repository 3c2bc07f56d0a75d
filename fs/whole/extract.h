/* Writes a part of a network as another network. */
#pragma once

#include "whole/part.h"

struct amount {
    uint64_t kept, total;
};

struct extraction {
    struct amount cells, connections;
    uint64_t dangling; /* connections that were left out as the source lacks one of their cells */
};

/* Into a write scope of an empty network, which is to have the absolute `path`. No cut may follow.
 */
bool extract(struct part *part, struct scope *target, const char *path, struct extraction *report);
