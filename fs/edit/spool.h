/* Rows that have been read from a CSV file and wait on disk for their write scope. */
#pragma once

#include "base/io.h"

struct spool {
    const char *staging;
    size_t width; /* numbers per row, with the line's */
    uint64_t rows;
    int fd;
    GByteArray *unwritten;
    double *map;
    size_t map_bytes, reads;
};

void spool_init(struct spool *spool, const char *staging);
void spool_clear(struct spool *spool);
bool spool_add(struct spool *spool, const double *values, size_t count, uint64_t line);

/* Makes the rows so far readable, until the next one is added. */
bool spool_map(struct spool *spool);
const double *spool_row(struct spool *spool, uint64_t index);

static inline uint64_t spool_line(const struct spool *spool, const double *row)
{
    return (uint64_t)row[spool->width - 1];
}
