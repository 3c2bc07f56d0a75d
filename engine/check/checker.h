/* One run of check or repair, which is a series of tasks, each about one object.
 *
 * 1. A task calls check_tick between its steps. A check may let go of the file there, so across a
 *    tick a task keeps no HDF5 identifier and nothing from the catalog or from `call.scratch`.
 * 2. If the file has changed meanwhile and the object's version with it, the tick fails, and the
 *    task starts again without what it had found. So no finding mixes two states of an object.
 * 3. A repair never lets go. What it has changed is told only after the commit.
 * 4. Damage is a finding, and the run goes on. False means that the task must return at once. */
#pragma once

#include "resource/common/counters.h"
#include "scope/call.h"
#include "scope/lease.h"

#include <inttypes.h>

struct task;

struct check {
    bsb_engine *engine;
    bsb_check_options options;
    bsb_report *report;
    bool repairs;
    struct span span;
    struct store *store; /* NULL while the file is let go */
    struct call call;
    bsb_lease *lease; /* NULL in a repair */
    bsb_handle *handle;
    /* Shares of all the work: what was done before this task, what it adds, and what was told. */
    double share_before, share_of_task, share_told;

    /* Of the task that is running: */
    const struct task *task;
    const char *name, *path;
    void *pool;
    uint64_t version, done, total;
    unsigned restarts;
    bool has_version, stale;

    bsb_finding *findings; /* that the observer has yet to hear */
    size_t finding_count, settled_count;
    struct map *faulty;           /* by the path of an object with faults: whether it was skipped */
    struct map *sizes;            /* uint64_t, by the path of a set or a collection */
    bool distrusted[COUNT_KINDS]; /* some set's rows are not to be trusted over its counters */

    /* Only in judge.c, where counters and the two copies of a connection are the engine's own work,
     * and are not compared: */
    struct map *flaws;         /* in place of the findings: a struct flaws by sort and set */
    const struct map *touches; /* of the state that is checked, if that is not committed */
    const struct touch *part;  /* the chunks of the task's set to look at, or NULL for all */
};

struct flaws {
    uint64_t count;
    bsb_finding *first;
};

struct task {
    bool (*run)(struct check *check);
    bool restarts; /* when its object changes; otherwise it goes on */
};

/* ---- checker.c ---- */

bool check_hold(struct check *check);
/* Ends the run. Tells the observer what has been found, unless the commit fails. */
bool check_let_go(struct check *check, bool commit);
bool check_run(struct check *check, const struct task *task, const char *path, const char *name);
/* Comes before a step that reads this object. `*skips` says that the program has ruled it out,
 * which is a fault. */
bool check_enter(struct check *check, const char *path, bool *skips);
/* Adds `done` to the task's progress. */
bool check_tick(struct check *check, uint64_t done);

/* Asks the observer, which may be NULL, from inside the HDF5 mutex. Fails with BSB_EINTR. */
bool observer_allows(const bsb_observer *observer, const char *step, uint64_t done, uint64_t total);

/* ---- findings.c ---- */

/* Text for a finding. It is NULL when out of memory, which the functions below then report. */
#define say(check, ...) call_format(&(check)->call, __VA_ARGS__)

bool check_find(struct check *check, bsb_severity severity, const char *kind, const char *path,
                const char *expected, const char *found);
/* The same for a finding that stands for `count` flaws, of which an edit may not add any to those
 * of the same `sort`. check_find has one, whose sort is its kind. */
bool check_flaws(struct check *check, const char *sort, uint64_t count, bsb_finding finding);
/* What a set was called at the last commit. NULL if it is new. */
const char *check_former_path(const struct check *check, const char *path);
#define check_fault(check, ...) check_find(check, BSB_FAULT, __VA_ARGS__)
#define check_note(check, ...) check_find(check, BSB_NOTE, __VA_ARGS__)

/* Whether the current error is the object's doing, and not the system's or the observer's. */
bool check_is_damage(const struct check *check);
/* Makes a fault of the current error, if it is damage. */
bool check_blame(struct check *check, const char *kind, const char *path, const char *expected);

/* Whether a fault was found in this object or in a group above it, other than the root. */
bool check_has_blamed(const struct check *check, const char *path);

/* The severity of a fault, given whether it `can` be repaired. `*repairs` says to go ahead. */
bsb_severity check_repair(struct check *check, bool can, bool *repairs);

/* Many rows with the same fault make one finding, which is about the first. */
struct bad_rows {
    uint64_t count, row;
    int64_t value;
};

static inline void bad_rows_add(struct bad_rows *bad_rows, uint64_t row, int64_t value)
{
    if (bad_rows->count++ == 0)
        *bad_rows = (struct bad_rows){1, row, value};
}

/* "7 in row 3, and 12 more". */
const char *bad_rows_text(struct check *check, const struct bad_rows *bad_rows);

void findings_settle(struct check *check);
void findings_retract(struct check *check);
void findings_tell(struct check *check);

/* ---- totals.c ---- */

/* The rows that are really there, by chunk. */
struct tallies {
    struct map *chunks;
    bool known[COUNT_KINDS];   /* false where damage hides some */
    bool trusted[COUNT_KINDS]; /* whether a repair may go by them */
};

bool tallies_start(struct check *check, struct tallies *tallies, enum counters_level level);
/* Keeps a repair from going by these rows, in the root's counters too. */
void tallies_distrust(struct check *check, struct tallies *tallies, enum count kind);
bool tallies_add(struct tallies *tallies, bsb_chunk chunk, enum count kind, uint64_t rows);
/* Compares them with the counters of the task's group. */
bool tallies_compare(struct check *check, const struct tallies *tallies, enum counters_level level);

/* ---- The tasks ---- */

/* Reports the links of a group that are not named after a chunk, and sets `*found` if any is. */
bool check_chunk_names(struct check *check, const char *path, bool *found);
/* Comes before a repair of the task's set. */
bool check_change_set(struct check *check, hid_t group);

extern const struct task totals_task, placement_task, connectivity_task, morphology_task,
    morphology_index_task, stored_file_task, configuration_task, space_task;
