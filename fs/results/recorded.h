/* The recorded cells of a run, and their spikes. activity.h says how to get them. */
#pragma once

#include "results/runs.h"

#include <math.h>

struct recorded_cell {
    int64_t id;
    uint64_t spikes;
    double recorded_ms; /* for how long any device recorded it */
    /* Its intervals fill the time between these, so the first moves on by any that is left out. */
    double first_ms, last_ms;
    /* The sum of the squares of the intervals, less about the first so that it is precise. */
    double squares;
    float first_interval_ms;
    uint32_t left_out; /* intervals across a gap in its recording */
    uint32_t last_train;
    uint32_t group; /* its index among the activity's groups */
};

/* NaN if it was recorded for no time. */
static inline double cell_rate_hz(const struct recorded_cell *cell)
{
    return cell->recorded_ms > 0 ? (double)cell->spikes * 1000 / cell->recorded_ms : NAN;
}

static inline uint64_t cell_intervals(const struct recorded_cell *cell)
{
    return cell->spikes ? cell->spikes - 1 - cell->left_out : 0;
}

/* Of the intervals between its spikes. NaN if there are none. */
double cell_isi_mean_ms(const struct recorded_cell *cell);
double cell_isi_cv(const struct recorded_cell *cell);

/* A time in which so many cells were recorded. The same cell is never in two that overlap. */
struct window {
    double start_ms, stop_ms;
    uint64_t cells;
};

/* The recorded cells of one type. */
struct cell_group {
    const char *type;
    size_t count;
    struct recorded_cell *cells; /* by ascending id; a part of the activity's */
    uint64_t unnamed;            /* further cells, which BSB 7 leaves out as they never fired */
    uint64_t spikes;
    GArray *windows;
};

struct spike {
    double time_ms;
    uint32_t cell;  /* its index among the activity's cells, in which ids ascend within a type */
    uint32_t train; /* one that has it */
};

struct spikes {
    const struct spike *spikes;
    size_t count;
};

typedef bool spikes_fn(struct spikes spikes, void *user);

/* Counted. It changes only when its spikes are sorted. */
struct activity {
    struct view *view;
    struct run *run; /* for its trains; its name and its join may be those of an earlier day */
    size_t group_count, cell_count;
    struct cell_group *groups; /* one for each of the run's types, in that order */
    struct recorded_cell *cells;
    double start_ms, stop_ms; /* the ends of all recording */
    GHashTable *rosters;      /* for the targets of a train, the index of each among the cells */
    GArray *gaps;             /* see trains_have_gap */
    double rounding;          /* of its least precise train */
    bool is_in_order;         /* the trains have each spike once, and each cell's in order */
    struct sorted_spikes *_Atomic sorted;
};

/* NULL for a type or a cell that was not recorded. */
const struct cell_group *activity_find_group(const struct activity *activity, const char *type);
const struct recorded_cell *group_find_cell(const struct cell_group *group, int64_t id);
