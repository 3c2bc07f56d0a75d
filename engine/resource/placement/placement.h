/* A placement set as the catalog knows it. Each part is loaded when it is first needed, so that a
 * call on one chunk does not pay for the others. */
#pragma once

#include "h5/table.h"
#include "resource/common/chunk.h"
#include "resource/common/counters.h"
#include "resource/common/labels.h"
#include "scope/call.h"

struct placed_chunk {
    bsb_chunk id;
    const char *path;
    bool counted;
    bool entities;
    uint64_t cells;
    uint64_t first_id;  /* after placement_number */
    bsb_names *loaders; /* the morphologies that it names */
};

struct placement {
    const char *type, *path;
    struct map *chunks; /* those that have been seen */
    bool listed;        /* all have */
    bsb_chunks order;   /* NULL ids until it is needed again */
    bool numbered;
    struct counters *counters;
    struct label_table *labels;
    bsb_names *keys;    /* as stored */
    struct map *shapes; /* of additional data, by key */
};

struct placement *placement_get(struct call *call, const char *type);

/* call_write, and then the set. */
static inline struct placement *placement_to_write(struct call *call, const char *type,
                                                   unsigned flags)
{
    return call_write(call, flags) ? placement_get(call, type) : NULL;
}

/* `*chunk` is NULL if the set has no such chunk. Otherwise it has been counted. */
bool placement_chunk(struct call *call, struct placement *set, bsb_chunk id,
                     struct placed_chunk **chunk);
/* Enters a chunk whose group exists. */
struct placed_chunk *placement_note_chunk(struct placement *set, bsb_chunk id);
enum { FEW_CHUNKS = 1024 };
bool placement_has_many_unlisted(const struct call *call, const struct placement *set);
const bsb_chunks *placement_order(struct call *call, struct placement *set);
/* Any chunk that has cells, apart from those of `except`, without a list of them all. `*found` is
 * NULL if there is none. */
bool placement_find_filled(struct call *call, struct placement *set, const struct touch *except,
                           const struct placed_chunk **found);
/* Counts every chunk, and gives each its first id. */
bool placement_number(struct call *call, struct placement *set);

struct counters *placement_counters(struct call *call, struct placement *set);
struct label_table *placement_labels(struct call *call, struct placement *set);
bsb_names *placement_keys(struct call *call, struct placement *set);
const bsb_names *chunk_loaders(struct call *call, struct placed_chunk *chunk);

/* Fails with BSB_ECORRUPT unless a stored index is -1, or one of chunk_loaders. */
static inline bool chunk_check_loader(const struct placed_chunk *chunk, int64_t index)
{
    return index == -1 || (uint64_t)index < chunk->loaders->count ||
           fail(BSB_ECORRUPT, "%s/morphology has the index %" PRId64 ", with %zu names",
                chunk->path, index, chunk->loaders->count);
}

/* change_begin for a set, whose counters and labels are then stored at the commit. */
bool placement_change(struct call *call, struct placement *set);
/* Notes that a chunk now has this many cells, in the counters too. */
bool placement_recount(struct call *call, struct placement *set, struct placed_chunk *chunk,
                       uint64_t cells);
