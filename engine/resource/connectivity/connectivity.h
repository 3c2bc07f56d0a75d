/* A connectivity set as the catalog knows it, with the connections that a writer has yet to store.
 */
#pragma once

#include "h5/table.h"
#include "resource/common/chunk.h"
#include "resource/common/counters.h"
#include "scope/call.h"

/* `chunk_list` is one attribute, which holds under 64 KiB, at 6 bytes for each partner. */
enum { MAX_PARTNERS = 10900 };

extern const char *const direction_names[2];
extern const bsb_shape location_shape;

enum end { END_PRE, END_POST };

/* The end of a connection that is local in this direction. */
static inline enum end local_end(bsb_direction direction)
{
    return direction == BSB_OUT ? END_PRE : END_POST;
}

/* New connections between two chunks. Both directions refer to the one copy. */
struct pending {
    uint64_t rows;
    bsb_location *ends[2];
};

struct stored_block {
    bsb_chunk partner;
    uint64_t start, rows;
    bool is_new; /* the file does not list it yet */
    const struct pending *pending;
};

/* The group out/ID or inc/ID. */
struct local_chunk {
    bsb_chunk id;
    bsb_direction direction;
    const char *path;
    const char *tables[2]; /* the paths of its locations, by end */
    bool is_new;           /* the file does not have it yet */
    struct map *blocks;    /* by partner, in stored order; NULL until it is indexed */
    uint64_t rows;
    bool waiting;
    struct local_chunk *next_waiting;
};

struct connectivity {
    const char *tag, *path;
    const char *types[2];  /* by end */
    struct map *locals[2]; /* by direction */
    struct counters *counters;
    struct map *pending; /* by pair of chunks */
    uint64_t pending_rows;
    struct local_chunk *waiting;
};

/* The second also stores what is pending, so that the file shows all of the set. */
struct connectivity *connectivity_get(struct call *call, const char *tag);
struct connectivity *connectivity_get_settled(struct call *call, const char *tag);

bool connectivity_list_locals(struct call *call, const struct connectivity *set,
                              bsb_direction direction, bsb_chunks *chunks);
/* With its blocks. One that the file lacks is new, and has none. */
struct local_chunk *connectivity_local(struct call *call, struct connectivity *set,
                                       bsb_direction direction, bsb_chunk id);
struct table *local_table(struct call *call, const struct local_chunk *local, enum end end);
struct counters *connectivity_counters(struct call *call, struct connectivity *set);
bool direction_check(bsb_direction direction);

/* change_begin for a set, whose counters and pending rows are then stored at the commit. */
bool connectivity_change(struct call *call, struct connectivity *set);

/* Unless the call has BSB_FORCE, fails with BSB_EINUSE if connections have an end in these chunks
 * of a type, or of any for NULL. Without `chunks`, it is enough that a set names the type. */
#define connectivity_check_unused(call, type, chunks)                                              \
    connectivity_check_unused_from(call, type, chunks, 0)
/* The same for the cells of each chunk from this one on. */
bool connectivity_check_unused_from(struct call *call, const char *type, const bsb_chunks *chunks,
                                    uint64_t first_cell);

/* ---- pending.c ---- */

/* Fails with BSB_ELIMIT if the pairs of chunks would give one too many partners. */
bool pending_check(struct call *call, struct connectivity *set, const bsb_chunk (*pairs)[2],
                   size_t count);
/* Room for more rows between two chunks, which the caller fills before its next call here. */
bool pending_add(struct call *call, struct connectivity *set, const bsb_chunk pair[2],
                 uint64_t rows, bsb_location *ends[2]);
/* The most rows to add at once, if memory is to stay bounded. */
enum { PENDING_STEP_ROWS = 1 << 18 };
bool pending_store(struct call *call, struct connectivity *set);
void pending_drop(struct call *call, struct connectivity *set);
/* Stores where each block starts now, and the list of partners if it has a new one or `lost_one`.
 */
bool local_store_index(struct call *call, struct local_chunk *local, bool lost_one);
