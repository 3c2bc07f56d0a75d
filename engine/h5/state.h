/* An open HDF5 file: its state, and who owns its headers.
 *
 * 1. A file is opened into the first state of a row, moves only to the right, and is then closed.
 *
 *      a reader    (DEFERRED ->) READING
 *      a writer    GROWING -> FREEING -> RECYCLING
 *
 * 2. A header is ours, to decode and to update, unless HDF5 may have a version of its own. HDF5
 *    owns it once it has read or written it for a writer, and owns all from FREEING on: freed space
 *    can hold what looks like a header, over which HDF5 has yet to write a new object's.
 * 3. Only link_delete deletes an object, and only table_remove_rows tiles. Both move to FREEING. */
#pragma once

#include "h5/driver.h"
#include "header/decode.h"

enum file_state {
    FILE_CLOSED,
    FILE_DEFERRED, /* HDF5 opens it once h5_file asks for that */
    FILE_READING,
    FILE_GROWING,   /* all that is new goes to the end */
    FILE_FREEING,   /* HDF5 may have room to fill again */
    FILE_RECYCLING, /* and stored files have a part in that, so the commit keeps the room */
};

enum { OPEN_TABLES = 8 };

struct h5 {
    hid_t id;                      /* see h5_file */
    _Atomic enum file_state state; /* readers ask h5_is_writable without HDF5's mutex */
    struct device device;
    struct map *tables;  /* what table_open has learned; the opener provides and owns it */
    struct map *targets; /* the same for group_note_targets, or NULL; a writer has none */
    /* Datasets that only HDF5 can decode stay open, for the sake of their chunk caches. */
    struct {
        const struct table *table;
        hid_t id;
    } open[OPEN_TABLES];
    unsigned next_open;
    hid_t tiled_list;              /* for every table that a writer makes; 0 until the first */
    struct last_group *last_group; /* see small_group.c; a pool block, or NULL */
    struct patch *patches;         /* see patch.c */
    struct ranges *spares;         /* see free_space.c; NULL until they are listed */
    uint64_t spare_end;            /* up to which the last stored file is to have room */
};

void h5_move_to(struct h5 *h5, enum file_state state);
/* Comes before HDF5 frees space. */
void h5_note_freeing(struct h5 *h5);

static inline bool h5_is_writable(const struct h5 *h5)
{
    return h5->state >= FILE_GROWING;
}

/* If HDF5 cannot open it, this is negative, and the pager is no longer sound. */
hid_t h5_file(struct h5 *h5);

static inline struct file_space h5_space(struct h5 *h5)
{
    return (struct file_space){h5->device.pager, &h5->device.end};
}

/* Whether the shortcuts are allowed, and the file is as header/ presumes. */
bool h5_suits_shortcuts(struct h5 *h5);
/* Rule 2. NO_ADDRESS stands for any that HDF5 has not met, such as one yet to be made. */
bool h5_owns_header(struct h5 *h5, uint64_t address);
/* False, with no error, unless the header is ours and can be decoded. */
bool h5_decode_header(struct h5 *h5, uint64_t address, struct header *header);

/* Closes the datasets that stay open, and drops the group that was decoded last. */
void h5_close_objects(struct h5 *h5);
/* The same, and no table is valid any more. */
void tables_forget(struct h5 *h5);
