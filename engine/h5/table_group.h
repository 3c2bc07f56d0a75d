/* Makes a group of new tables, as each chunk of a set is one. */
#pragma once

#include "h5/table.h"
#include "header/attribute.h"

struct table_group {
    const char *path; /* groups on the way are made too */
    size_t count;
    const struct table_plan *tables;
    const char *subgroup;   /* the name of an empty group beside them, or NULL */
    size_t attribute_count; /* with any, up to FEW_ATTRIBUTES lie in its header */
    const struct integers *attributes;
    bool makes_parent; /* if that is missing */
};

/* The caller must then write the tables' rows. */
bool table_group_add(struct h5 *h5, const struct table_group *group);
