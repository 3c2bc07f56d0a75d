/* Makes a group of new tables, as each chunk of a set is one. */
#pragma once

#include "h5/table.h"

struct table_group {
    const char *path; /* groups on the way are made too */
    size_t count;
    const struct table_plan *tables;
    const char *subgroup; /* the name of an empty group beside them, or NULL */
    unsigned attributes;  /* how many may lie in its header, or 0 for HDF5's default */
};

/* The caller must then write the tables' rows. */
bool table_group_add(struct h5 *h5, const struct table_group *group);
