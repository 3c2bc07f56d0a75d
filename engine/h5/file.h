/* An open HDF5 file. */
#pragma once

#include "h5/driver.h"

enum { OPEN_TABLES = 8 };

struct h5 {
    hid_t id; /* see h5_file */
    bool writable;
    bool unchanged; /* since it was opened, so the pager has all that HDF5 has */
    struct device device;
    struct map *tables;    /* what table_open has learned; the opener provides and owns it */
    struct map *targets;   /* the same for group_note_targets, or NULL; a writer has none */
    struct ranges *spares; /* see spare.c; a pool block, or NULL until they are listed */
    /* Datasets that only HDF5 can decode stay open, for the sake of their chunk caches. */
    struct {
        const struct table *table;
        hid_t id;
    } open[OPEN_TABLES];
    unsigned next_open;
    struct bands *bands; /* of compressed tables; NULL until one is read */
    struct patch *patches;
    bool keeps_spare;     /* a stored file has come or gone; see spare.h */
    uint64_t spare_end;   /* up to which the last one is to have room */
    hid_t tiled_list;     /* for every table that a writer makes; 0 until the first */
    bool freed_space;     /* a link has been removed, so HDF5 may have room to fill again */
    bool stored_text;     /* patch.c has had HDF5 store a text, which is not in the pager yet */
    bool missed_shortcut; /* amend.c has met a header that HDF5 had touched */
    enum { USUAL_UNKNOWN, USUAL_YES, USUAL_NO } usual; /* see header_suits_file */
    struct peeked *peeked;                             /* NULL until the first peek */
    struct row_reader *row_reader;                     /* if set, table_read has it move the rows */
};

/* The structure must stay where it is until h5_close. For a writer this cuts off the tail that a
 * killed writer left, erases what that had removed, and tells the pager where the file really ends.
 */
bool h5_open(struct h5 *h5, struct pager *pager, enum access access);

/* The same for a reader that may find all it needs in its catalog: HDF5 opens the file only once
 * h5_file asks for it. */
void h5_open_later(struct h5 *h5, struct pager *pager);
/* Such a reader may then peek without HDF5 too, if another has found that header_suits_file, and
 * where the file ends. */
void h5_note_usual(struct h5 *h5, uint64_t end);
/* If HDF5 cannot open it, this is negative, and the pager is no longer sound. */
hid_t h5_file(struct h5 *h5);

/* Makes a file into which H5Ocopy can copy any object of `model`: its addresses are as wide, and
 * objects may be of any version. The superblock is the oldest, and new objects are as usual. */
bool h5_create_like(struct h5 *h5, struct pager *pager, struct h5 *model);

/* Has HDF5 forget the headers that a writer has touched, so that amend.c may change them again. It
 * does nothing where that is not safe. If it fails, the scope is lost. */
bool h5_reopen(struct h5 *h5);

/* Afterwards a writer's pager holds the whole new file. */
bool h5_close(struct h5 *h5);

/* The same for a writer whose changes are to be committed. */
bool h5_close_to_commit(struct h5 *h5);

static inline bool h5_is_writable(const struct h5 *h5)
{
    return h5->writable;
}

void h5_close_tables(struct h5 *h5);
