/* A connectivity set as the cells that it joins. All of a cell's outputs are stored with its chunk,
 * so the chunks are taken one at a time. Memory follows the largest, and the number of cells. */
#pragma once

#include "view/generator.h"
#include "view/threads.h"

enum end { PRE, POST, ENDS };

struct wiring {
    char *tag;
    bsb_connectivity_info *info;
    const char *types[ENDS];
    uint64_t cells[ENDS]; /* a type without a placement set has none */
    uint64_t synapses;
    bool is_recurrent;
    bsb_placement_layout *layout; /* of the presynaptic type, or NULL */
};

/* Start with zeros, and clear it even if this fails. */
bool wiring_open(struct scope *scope, const char *tag, struct wiring *wiring);
void wiring_clear(struct wiring *wiring);

typedef struct wiring Wiring;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wiring, wiring_clear)

static inline size_t wiring_chunks(const struct wiring *wiring)
{
    return wiring->layout ? wiring->layout->count : 0;
}

/* Of a presynaptic and a postsynaptic cell, where a cell and itself are no pair. */
static inline double wiring_possible_pairs(const struct wiring *wiring)
{
    return (double)wiring->cells[PRE] * ((double)wiring->cells[POST] - wiring->is_recurrent);
}

/* The rows of one chunk, by cell. Start with zeros; it can be read again. */
struct fan {
    uint64_t rows;
    bool stray;       /* a row names a cell that does not exist, so what follows is not there */
    uint32_t *starts; /* of each cell among the partners, and their end. Only if there are rows. */
    uint32_t *partners; /* for each row */
    size_t room;
};

/* The outputs of the presynaptic type's chunk, or in a recurrent set its inputs. It yields, if it
 * is given the content that is being rendered. */
bool fan_read(struct scope *scope, struct content *content, const struct wiring *wiring,
              size_t chunk, bsb_direction direction, struct fan *fan);
void fan_clear(struct fan *fan);

typedef struct fan Fan;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fan, fan_clear)

struct partner {
    uint32_t id, synapses;
};

/* A presynaptic cell that has outputs, with each cell that it reaches, in no order. */
struct outputs {
    size_t chunk;
    uint32_t id;
    const struct partner *partners;
    size_t count;
};

struct walk {
    const struct wiring *wiring;
    unsigned threads; /* from wiring_threads */
    void (*visit)(void *user, unsigned thread, const struct outputs *outputs);
    void *user;
    bool counts_reciprocal;
    /* What it finds: */
    bool stray;          /* the set names a cell that does not exist, so not all were visited */
    bool has_reciprocal; /* the rows that are stored as inputs are as sound */
    uint64_t reciprocal; /* pairs of two cells whose reverse is connected too */
};

unsigned wiring_threads(const struct wiring *wiring);
/* For a render_fn. */
bool wiring_walk(struct scope *scope, struct content *content, struct walk *walk);
