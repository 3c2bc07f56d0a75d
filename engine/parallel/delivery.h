/* One write to which every rank contributes. The kind of payload says what is in it, and makes room
 * for it in the file. This moves its arrays there. */
#pragma once

#include "h5/table.h"
#include "parallel/stream.h"
#include "scope/call.h"

struct delivery;

struct payload {
    const char *call;   /* "placement_append_all" */
    const char *folder; /* in the HDF5 file */
    const char *name;   /* of the set */
    const char *item;   /* what a message calls one item */
    const void *items;  /* this rank's */
    size_t count, item_size;
    unsigned flags;

    /* On every rank, for each of its items. The first refuses what needs no file to tell, offers
     * the item's arrays, and adds its rows to `*rows`. The second sends all but those arrays. */
    bool (*offer)(struct delivery *delivery, const void *item, uint64_t *rows);
    void (*describe)(struct stream *stream, const void *item);

    /* On rank 0, inside the write call. `reserve` gets every item of every rank, in order. Between
     * them, `reserve` and `finish` give each array its place. `finish` may be NULL. */
    bool (*begin)(struct payload *payload, struct call *call);
    bool (*reserve)(struct payload *payload, struct call *call, struct delivery *delivery,
                    struct stream *stream);
    bool (*finish)(struct payload *payload, struct call *call, struct delivery *delivery);
};

/* Collective. */
bsb_status deliver(bsb_engine *engine, struct payload *payload);

/* The array must stay as it is until the delivery ends. An empty one is not offered or placed. */
bool delivery_offer(struct delivery *delivery, const void *values, uint64_t bytes);

/* Where an array goes: to the rows from `first` on, of one or two tables of one width. */
struct place {
    int rank;
    enum number number;
    uint64_t rows;
    struct {
        struct table *table;
        uint64_t first;
    } copies[2];
};

/* Arrays are placed rank by rank, in the order in which they were offered. */
bool delivery_place(struct delivery *delivery, const struct place *place);
