/* What differs between two networks. docs/whole-networks.md says what counts, and has the form of a
 * difference. */
#pragma once

#include "format/json_value.h"
#include "view/view.h"

enum side { SIDE_A, SIDE_B, SIDES };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot take them */
#define EACH_SIDE(side) for (enum side side = SIDE_A; side < SIDES; side++)

struct diff {
    struct scope scopes[SIDES];
    void (*report)(const cJSON *difference, void *user);
    void *user;
    bsb_observer observer; /* its `progress` */
    const char *path;      /* in the tree, of what is being compared */
    uint64_t differences;
    GHashTable *matches; /* by the cell types that both have */
};

bool diff_networks(struct diff *diff);

/* ---- Among the files of diff ---- */

/* Asks both networks the same. `result` is an array with an item for each side. */
#define ASK_BOTH(diff, function, result, ...)                                                      \
    (ASK(&(diff)->scopes[SIDE_A], function, ##__VA_ARGS__, &(result)[SIDE_A]) &&                   \
     ASK(&(diff)->scopes[SIDE_B], function, ##__VA_ARGS__, &(result)[SIDE_B]))

static inline void results_cleanup(void *pair)
{
    EACH_SIDE (side)
        bsb_free(((void **)pair)[side]);
}

/* For such an array, of results of the engine. */
#define AUTO_RESULTS __attribute__((cleanup(results_cleanup)))

/* A difference at the current path. `what` may be NULL. diff_report frees it. */
cJSON *difference_new(const struct diff *diff, const char *what);
cJSON *difference_only_in(const struct diff *diff, const char *what, enum side side);
void diff_report(struct diff *diff, cJSON *difference);
/* Takes both values. One is NULL where that side has none. */
void diff_report_values(struct diff *diff, const char *what, cJSON *a, cJSON *b);

/* These report only what differs. A text may be NULL. */
void diff_counts(struct diff *diff, const char *what, uint64_t a, uint64_t b);
void diff_texts(struct diff *diff, const char *what, const char *a, const char *b);

void diff_progress(const struct diff *diff, uint64_t done, uint64_t total);

/* Steps through two sorted lists as one. `has` says which of them have the name. */
const char *names_merge(bsb_names *const lists[SIDES], size_t next[SIDES], bool has[SIDES]);

/* Which cells of a type are the same in both networks. */
struct match {
    uint64_t counts[SIDES];
    /* By a side's id, the id on the other. Both are NULL if cells keep their ids. */
    int64_t *partners[SIDES];
    bool follows;      /* source_id, which is then no key to compare */
    bool is_confirmed; /* by the cells themselves */
    bool has_positions;
};

enum { NO_PARTNER = -1 };

static inline int64_t match_partner(const struct match *match, enum side side, int64_t id)
{
    if ((uint64_t)id >= match->counts[side])
        return NO_PARTNER;
    if (match->partners[side])
        return match->partners[side][id];
    return (uint64_t)id < match->counts[!side] ? id : NO_PARTNER;
}

/* diff_match.c. The first makes `diff->matches`, also when it fails. The second gives NULL unless
 * both networks have the type. */
bool diff_match(struct diff *diff);
const struct match *diff_find_match(const struct diff *diff, const char *type);
/* diff_rows.c */
bool diff_cells(struct diff *diff, const char *type);
bool diff_morphology(struct diff *diff, const char *name);
/* diff_connections.c */
bool diff_connections(struct diff *diff, const char *tag);
/* diff_files.c. `ignored` lists top-level keys, and ends in NULL. */
bool diff_files(struct diff *diff);
bool diff_json(struct diff *diff, const char *prefix, const char *a, const char *b,
               const char *const *ignored);
