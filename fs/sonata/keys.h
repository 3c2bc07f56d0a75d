/* A type's additional data as attributes of its nodes, which hold one number each. */
#pragma once

#include "view/generator.h"

struct key {
    char *stored;
    uint64_t width;
    GStrv names;     /* one for each number; NULL if there are none, or over MAX_COLUMNS */
    bool is_renamed; /* as SONATA means something else by its name */
};

/* Of struct key. */
GArray *keys_of_type(struct scope *scope, const char *type);
