/* A raster of spikes by type, with each type's rate under it. It is drawn from a grid, so its size
 * has a bound, however many spikes there are. */
#pragma once

#include "base/memory.h"

enum { RASTER_COLUMNS = 1800, RASTER_ROWS = 420, RASTER_BINS = 250, RASTER_BANDS = 20 };

/* One type. */
struct band {
    const char *name, *colour;
    uint64_t cells;         /* that were recorded */
    size_t first_row, rows; /* one for each cell that is shown */
    uint64_t thinning;      /* one in so many of their spikes is marked */
    double rates_hz[RASTER_BINS];
};

struct raster {
    const char *noun; /* for a cell */
    double start_ms, stop_ms, bin_ms;
    size_t bins, band_count;
    struct band bands[RASTER_BANDS];
    bool marks[RASTER_ROWS][RASTER_COLUMNS];
};

/* `note`, which may be NULL, goes under it. */
void plot_raster(GString *out, const struct raster *raster, const char *title, const char *note);
