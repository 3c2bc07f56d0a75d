/* What the files of cells/TYPE/ID share. */
#pragma once

#include "census/compartments.h"

static inline int64_t cell_id(const struct node *node)
{
    return g_ascii_strtoll(node->key, NULL, 10);
}

/* The cell's synapses, by bsb_direction. */
struct synapses {
    bsb_synapse_sets *sets[2];
};

static inline void synapses_clear(struct synapses *synapses)
{
    bsb_free(synapses->sets[BSB_OUT]);
    bsb_free(synapses->sets[BSB_INC]);
}

#define SYNAPSES(name) __attribute__((cleanup(synapses_clear))) struct synapses name = {{0}}

/* ENOENT if the cell is no longer there. */
bool synapses_load(struct scope *scope, const struct node *node, bsb_direction direction,
                   struct synapses *synapses);

/* Of this cell alone, which so has the id 0. */
struct compartments *cell_compartments(struct scope *scope, const struct node *node);
