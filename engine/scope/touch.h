/* What a write scope has touched, so that it can be judged at the cost of its changes. */
#pragma once

#include "base/map.h"
#include "bsbstore.h"

/* A chunk of a placement set, or a local chunk of a connectivity set. */
struct touched_chunk {
    bsb_chunk id;
    bsb_direction direction;
    uint64_t first_row; /* those before it are as they were */
    bool reshaped;      /* cells that it had are gone, or have another morphology */
};

/* A set, a morphology or a stored file. */
struct touch {
    const char *former; /* its path at the last commit, or NULL if it is new */
    bool named;         /* it has been made, replaced, renamed or removed */
    bool whole;         /* any chunk may have changed */
    struct map *chunks; /* NULL until there is one */
};

/* `touches` has a struct touch by path. `exists` counts only the first time. */
struct touch *touch_member(struct map *touches, const char *path, bool exists);
bool touch_chunk(struct touch *touch, struct touched_chunk chunk);
/* The same for a set that exists. */
bool touch_rows(struct map *touches, const char *path, struct touched_chunk chunk);
bool touch_has_chunk(const struct touch *touch, bsb_chunk id);
/* After a set was renamed, which has touched both names. */
void touch_move(struct map *touches, const char *from, const char *to);
