/* A run's signals as tables of samples by channels. The file has them in pieces: one for each
 * device, quantity, rank and checkpoint. */
#pragma once

#include "results/runs.h"

struct channel {
    const bsb_recording *signal; /* one that has it */
    size_t index;                /* among that one's targets */
};

struct piece {
    const bsb_recording *signal;
    uint32_t *columns; /* of its channels, in the table */
    uint64_t first;    /* the row of its first sample */
};

struct quantity {
    char *name;
    const char *stored, *unit;
    GArray *pieces; /* in the order of their checkpoints */
};

/* What one device has sampled at the same times. If it had other times too, those are a further
 * table, which is called "device (2)". */
struct signal_table {
    char *name;
    const char *device;
    double start_ms, interval_ms;
    GPtrArray *quantities;
    GArray *channels; /* by type and id, and otherwise in the device's own order */
    uint64_t samples; /* once it is laid out */
};

/* This reads no samples. The tables point into the run's file. */
GPtrArray *signals_find(const struct run *run);

void signals_find_channels(struct signal_table *table);

/* Gives each piece of a table that has its channels a place. It can take a pass over the samples.
 */
bool signals_lay_out(struct view *view, const struct run *run, struct signal_table *table);

/* Rows [first, first + count). Where the file has no sample, there is NaN. */
bool signals_read(struct view *view, const struct run *run, const struct signal_table *table,
                  const struct quantity *quantity, uint64_t first, size_t count, double *rows);
