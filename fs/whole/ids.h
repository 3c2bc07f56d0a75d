#pragma once

#include "whole/part.h"

/* A cut, as those of part.h. The descriptor gives a table with the column `id`. Without a header it
 * gives an id on each line, or whole rows of the type's cells.csv. */
bool part_drop_ids(struct part *part, struct part_type *type, int fd);
