/* The network's cell types, and the one number by which Neuroglancer knows a cell: its segment. */
#pragma once

#include "census/placed_cell.h"
#include "view/memo.h"

/* A segment reads as the type's number, from 1, and then the cell's id in ten digits. */
#define SEGMENTS_PER_TYPE UINT64_C(10000000000)

struct cell_type {
    const char *name;
    uint64_t cells;
    uint64_t placed; /* those that are no entities */
    bsb_placement_layout *layout;
};

struct roster {
    bsb_names *names;
    size_t count;
    struct cell_type types[]; /* as placement/ lists them */
};

/* `*memo` keeps it alive. */
const struct roster *roster_get(struct scope *scope, struct memo **memo);

/* The type's index, or `roster->count` if it has no placement set. */
size_t roster_find(const struct roster *roster, const char *name);

static inline uint64_t segment_of(size_t type, uint64_t id)
{
    return (type + 1) * SEGMENTS_PER_TYPE + id;
}

static inline size_t segment_type(uint64_t segment)
{
    return segment / SEGMENTS_PER_TYPE - 1;
}

static inline uint64_t segment_cell(uint64_t segment)
{
    return segment % SEGMENTS_PER_TYPE;
}

/* These fail with ENOENT if there is no such cell. */
bool segment_parse(const struct roster *roster, const char *name, uint64_t *segment);
bool segment_load(struct scope *scope, const struct roster *roster, uint64_t segment,
                  struct cell *cell);
