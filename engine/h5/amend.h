/* Changes headers in place, at a fraction of what it costs HDF5 to load and store them.
 *
 * HDF5 would not see the change in a copy that it has, and would write that copy back. So only a
 * header that it has neither read nor written since it opened the file is amended. */
#pragma once

#include "h5/table.h"

/* After the first, nothing has changed, and the caller is to ask HDF5. */
enum amended { AMENDED_NOT, AMENDED, AMENDED_FAILED };

/* Gives a table that has rows more of them, which the caller must then write. */
enum amended table_amend(struct h5 *h5, struct table *table, uint64_t rows);

/* One int64, or `rows` of three int16. */
struct integers {
    char name[24];
    int64_t one;
    uint64_t rows;
    const int16_t *triples; /* or NULL */
};

/* Sets attributes of the object whose header is at `address`, or changes nothing and is false. */
bool attributes_amend(struct h5 *h5, uint64_t address, const struct integers *attributes,
                      size_t count);
/* The same by path, in any file. */
bool attributes_set_integers(struct h5 *h5, const char *path, const struct integers *attributes,
                             size_t count);
