/* The somata at several levels of detail, planned from the chunks' counts alone.
 *
 * 1. Level 0 is one tile. Each further level halves the tiles, until they are BSB's chunks.
 * 2. Down to each level, one cell in every `stride` ids of a type is shown. Small types have the
 *    shorter strides, so that they are seen whole from afar. At the last level all strides are 1.
 * 3. A cell is in the first level that shows it, in the tile of the chunk that stores it. */
#pragma once

#include "format/pictures/plot.h"
#include "neuroglancer/roster.h"

struct level {
    uint32_t tiles[3];
    uint32_t tile_chunks[3];
    double tile_um[3];
    uint64_t limit; /* about the somata of one tile */
    uint64_t share; /* the most somata of one type, in this level and those before it */
};

/* Each level has at least twice the somata of the one before. */
enum { MAX_LEVELS = 64 };

struct pyramid {
    struct bounds bounds;
    int32_t first_chunk[3];
    size_t count;
    struct level levels[MAX_LEVELS];
};

bool pyramid_get(struct scope *scope, const struct roster *roster, struct pyramid *pyramid);

/* The tile's somata, shuffled, as struct annotation. The first property is the type's index. */
GArray *pyramid_read(struct scope *scope, const struct roster *roster,
                     const struct pyramid *pyramid, size_t level, const uint32_t tile[3]);
