/* The runs in the results files, and whether each is joined to the network: whether the cells that
 * it names are known to be the network's cells of today. Nothing here reads a spike. */
#pragma once

#include "base/hash.h"
#include "format/json_value.h"
#include "view/view.h"

/* Immutable and counted. */
struct run {
    char *name; /* of its folder in results/, before any escapes */
    struct results_file *file;
    const bsb_run *stored;
    cJSON *provenance;  /* NULL from BSB 7 */
    double duration_ms; /* NaN if nothing says */

    bool matches;    /* its storage_id and its state_id are the network's */
    bool has_cells;  /* it names cells, and the network has them all */
    bool is_trusted; /* -o trust_results was given */
    bool is_joined;  /* it has its cells, and matches or is trusted */
    char *doubt;     /* why it does not match or is not joined, or NULL */

    /* The spike trains that count, in the order of their start: those that recorded whole cells. */
    GPtrArray *trains;
    /* The types of those cells, sorted. BSB 7 names no cells, and so these are then its devices. */
    GPtrArray *types;
};

static inline bool run_names_cells(const struct run *run)
{
    return run->provenance;
}

/* Whether it is among the `trains`. */
bool run_counts_train(const struct run *run, const bsb_recording *train);

/* So that nobody takes the simulator's own numbers for ids in the network. */
static inline const char *run_id_heading(const struct run *run)
{
    return run_names_cells(run) ? "id" : "sender";
}

/* Which of the run's `types` a target of one of its `trains` has. */
static inline const char *run_type_of(const struct run *run, const bsb_recording *train,
                                      size_t target)
{
    return run_names_cells(run) ? train->targets[target].type : train->device;
}

/* Another one for another run, and for the same one once its file has changed. */
static inline uint64_t run_identity(const struct run *run)
{
    return hash_number(run->file->stamp, (uint64_t)(run->stored - run->file->results->runs));
}

static inline int64_t run_mtime_ns(const struct run *run)
{
    return run->file->info.st_mtim.tv_sec * NS_PER_S + run->file->info.st_mtim.tv_nsec;
}

struct run *run_ref(const struct run *run);
void run_unref(struct run *run);

typedef struct run Run;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_unref)

/* Immutable and counted. */
struct runs {
    GPtrArray *runs;    /* of struct run, in the order of their start */
    GPtrArray *skipped; /* a line for each file or run that is not among them, which says why */
    uint64_t stamp;     /* of both, and so the same while a skipped file is being written */
    uint64_t generation;
};

/* A view without results has no runs. To open a file that is new or has changed, it leaves the
 * scope for a while, so call it before anything else is read there. */
struct runs *runs_get(struct scope *scope);
void runs_unref(struct runs *runs);

typedef struct runs Runs;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runs, runs_unref)

/* Fails with ENOENT if there is none. */
struct run *run_find(struct scope *scope, const char *name);

/* For a new view, which can still fork afterwards. Fails if a file that the user has named is of
 * another network, and warns of those that cannot be read. */
bool runs_check_named(struct view *view, void (*warn)(const char *fault));

/* `name`, or else the first of "name (2)", "name (3)" and so on that is not in the set, which it
 * joins. The set owns it. */
const char *name_take(GHashTable *taken, const char *name);
/* The same for a stored name, which need not be valid UTF-8. The result is for g_free. */
char *name_anew(GHashTable *taken, const char *stored);
