#include "neuroglancer/pyramid.h"

#include "base/hash.h"
#include "neuroglancer/precomputed.h"

#include <math.h>

enum { TILE_SOMATA = 1 << 15, ALL_CHUNKS = 1 << 16 };
/* Cells that lie closer than NEAR_CELLS in their set are read STEP_CELLS at a time. */
enum { NEAR_CELLS = 64, STEP_CELLS = 1024 };

/* A power of two. */
static uint64_t stride_of(const struct cell_type *type, uint64_t share)
{
    uint64_t stride = 1;
    while (type->placed > share * stride)
        stride *= 2;
    return stride;
}

/* The one id that stands for those from `block * stride` on. It is drawn from the two that stand
 * for the halves, so a sample is part of every finer one, and falls in step with no lattice of
 * cells. */
static uint64_t chosen_id(uint64_t block, uint64_t stride)
{
    for (; stride > 1; stride /= 2)
        block = 2 * block + (hash_number(stride, block) & 1);
    return block;
}

static void find_tile_of(const struct pyramid *pyramid, const struct level *level, bsb_chunk chunk,
                         uint32_t tile[3])
{
    int16_t xyz[3];
    bsb_chunk_coordinates(chunk, xyz);
    for (size_t k = 0; k < 3; k++)
        tile[k] = (uint32_t)(xyz[k] - pyramid->first_chunk[k]) / level->tile_chunks[k];
}

/* ---- The plan ---- */

static uint64_t count_shown(const struct roster *roster, uint64_t share)
{
    uint64_t shown = 0;
    for (size_t i = 0; i < roster->count; i++)
        shown += roster->types[i].placed / stride_of(&roster->types[i], share);
    return shown;
}

/* The largest with which no more than `budget` are shown, but at least 1. */
static uint64_t share_within(const struct roster *roster, uint64_t budget)
{
    uint64_t share = budget;
    while (share > 1 && count_shown(roster, share) > budget)
        share = share * 15 / 16;
    return share;
}

/* Those of the types that have somata, with repeats. */
static GArray *list_chunks(const struct roster *roster)
{
    GArray *chunks = g_array_new(false, false, sizeof(bsb_chunk));
    for (const struct cell_type *type = roster->types; type < roster->types + roster->count; type++)
        for (size_t i = 0; type->placed && i < type->layout->count; i++)
            if (type->layout->chunks[i].cells)
                g_array_append_vals(chunks, &type->layout->chunks[i].chunk, 1);
    return chunks;
}

static uint64_t count_occupied(const struct pyramid *pyramid, const struct level *level,
                               const GArray *chunks)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < chunks->len; i++) {
        uint32_t tile[3];
        find_tile_of(pyramid, level, g_array_index(chunks, bsb_chunk, i), tile);
        size_t number = ((size_t)tile[2] * level->tiles[1] + tile[1]) * level->tiles[0] + tile[0];
        g_hash_table_add(seen, GSIZE_TO_POINTER(number));
    }
    return MAX(g_hash_table_size(seen), 1);
}

/* `grid` is the extent in chunks, or 1 by 1 by 1 if the tiles are not to follow the chunks. */
static void plan_levels(struct pyramid *pyramid, const struct roster *roster, const GArray *chunks,
                        const uint32_t grid[3])
{
    uint32_t span = ALL_CHUNKS;
    while (span / 2 >= MAX(MAX(grid[0], grid[1]), grid[2]))
        span /= 2;
    uint64_t all = count_shown(roster, SEGMENTS_PER_TYPE);
    uint64_t budget = 0;
    uint64_t share = 0;
    uint64_t shown = 0;
    do {
        struct level *level = &pyramid->levels[pyramid->count++];
        for (size_t k = 0; k < 3; k++) {
            level->tiles[k] = (grid[k] + span - 1) / span;
            level->tile_chunks[k] = level->tiles[k] > 1 ? span : ALL_CHUNKS;
            level->tile_um[k] =
                (pyramid->bounds.high[k] - pyramid->bounds.low[k]) / grid[k] * MIN(span, grid[k]);
        }
        uint64_t occupied = count_occupied(pyramid, level, chunks);
        budget = MAX(occupied * TILE_SOMATA, 2 * budget);
        level->share = share = MAX(share, share_within(roster, budget));
        uint64_t added = count_shown(roster, level->share) - shown;
        /* The viewer asks for tiles until their limits add up to what it wants. */
        level->limit = shown ? MAX(added / occupied, TILE_SOMATA / 8) : added;
        shown += added;
        span = MAX(span / 2, 1);
    } while (shown < all);
}

static void bound_chunks(struct pyramid *pyramid, const GArray *chunks, const double chunk_um[3],
                         uint32_t grid[3])
{
    struct bounds *bounds = &pyramid->bounds;
    for (size_t i = 0; i < chunks->len; i++) {
        int16_t xyz[3];
        bsb_chunk_coordinates(g_array_index(chunks, bsb_chunk, i), xyz);
        bounds_add(bounds, (double[]){xyz[0], xyz[1], xyz[2]});
    }
    for (size_t k = 0; k < 3; k++) {
        pyramid->first_chunk[k] = (int32_t)bounds->low[k];
        grid[k] = (uint32_t)(bounds->high[k] - bounds->low[k]) + 1;
        bounds->low[k] *= chunk_um[k];
        bounds->high[k] = (bounds->high[k] + 1) * chunk_um[k];
    }
}

static bool bound_somata(struct scope *scope, const struct roster *roster, struct pyramid *pyramid)
{
    struct bounds *bounds = &pyramid->bounds;
    double xyz[STEP_CELLS][3];
    for (const struct cell_type *type = roster->types; type < roster->types + roster->count; type++)
        for (uint64_t first = 0; type->placed && first < type->cells; first += STEP_CELLS) {
            size_t count = MIN(type->cells - first, STEP_CELLS);
            if (!ASK(scope, bsb_placement_read_positions, &(bsb_cells){.type = type->name}, first,
                     count, *xyz))
                return false;
            for (size_t i = 0; i < count; i++)
                if (is_placed(xyz[i]))
                    bounds_add(bounds, xyz[i]);
        }
    /* The margin covers the rounding to single precision, and gives a flat network a volume. */
    for (size_t k = 0; k < 3; k++) {
        pyramid->first_chunk[k] = INT16_MIN;
        bounds->low[k] = floor(bounds->low[k] - fabs(bounds->low[k]) * FLT_EPSILON) - 1;
        bounds->high[k] = ceil(bounds->high[k] + fabs(bounds->high[k]) * FLT_EPSILON) + 1;
    }
    return true;
}

static bool make_pyramid(struct scope *scope, const void *question, struct memo *memo)
{
    const struct roster *roster = question;
    AUTO_RESULT bsb_network_info *network = NULL;
    if (!ASK(scope, bsb_network_describe, &network))
        return false;
    struct pyramid *pyramid = memo->value = g_new0(struct pyramid, 1);
    memo->bytes = sizeof *pyramid;
    g_autoptr(GArray) chunks = list_chunks(roster);
    const double *size = network->chunk_size;
    bool has_grid = is_placed(size) && size[0] > 0 && size[1] > 0 && size[2] > 0;
    uint32_t grid[3] = {1, 1, 1};
    if (has_grid && count_shown(roster, SEGMENTS_PER_TYPE) > TILE_SOMATA)
        bound_chunks(pyramid, chunks, size, grid);
    else if (!bound_somata(scope, roster, pyramid))
        return false;
    plan_levels(pyramid, roster, chunks, grid);
    return true;
}

bool pyramid_get(struct scope *scope, const struct roster *roster, struct pyramid *pyramid)
{
    g_autoptr(Memo) memo = memo_get(scope, make_pyramid, roster, "neuroglancer pyramid");
    if (memo)
        *pyramid = *(const struct pyramid *)memo->value;
    return memo;
}

/* ---- A tile ---- */

/* What one level takes of one type. */
struct sample {
    const char *name;
    size_t type;
    uint64_t stride;
    uint64_t coarser; /* the stride of the level before, or 0 */
};

static bool read_chunk(struct scope *scope, const struct sample *sample,
                       const bsb_chunk_cells *chunk, GArray *somata)
{
    double xyz[STEP_CELLS][3];
    uint64_t end = chunk->first_id + chunk->cells;
    uint64_t read_first = 0;
    uint64_t read_end = 0;
    for (uint64_t block = chunk->first_id / sample->stride; block * sample->stride < end; block++) {
        uint64_t id = chosen_id(block, sample->stride);
        bool is_shown = sample->coarser && chosen_id(id / sample->coarser, sample->coarser) == id;
        if (id < chunk->first_id || id >= end || is_shown)
            continue;
        if (id >= read_end) {
            read_first = id;
            read_end = MIN(id + (sample->stride < NEAR_CELLS ? STEP_CELLS : 1), end);
            if (!ASK(scope, bsb_placement_read_positions, &(bsb_cells){.type = sample->name}, id,
                     read_end - id, *xyz))
                return false;
        }
        if (!is_placed(xyz[id - read_first]))
            continue;
        struct annotation soma =
            annotation_at(segment_of(sample->type, id), xyz[id - read_first], sample->type);
        g_array_append_val(somata, soma);
    }
    return true;
}

GArray *pyramid_read(struct scope *scope, const struct roster *roster,
                     const struct pyramid *pyramid, size_t level, const uint32_t tile[3])
{
    g_autoptr(GArray) somata = annotations_new();
    const struct level *own = &pyramid->levels[level];
    for (size_t index = 0; index < roster->count; index++) {
        const struct cell_type *type = &roster->types[index];
        struct sample sample = {type->name, index, stride_of(type, own->share),
                                level ? stride_of(type, own[-1].share) : 0};
        bool adds = type->placed && sample.stride != sample.coarser;
        for (size_t i = 0; adds && i < type->layout->count; i++) {
            uint32_t at[3];
            find_tile_of(pyramid, own, type->layout->chunks[i].chunk, at);
            if (memcmp(at, tile, sizeof at) == 0 &&
                !read_chunk(scope, &sample, &type->layout->chunks[i], somata))
                return NULL;
        }
    }
    annotations_shuffle(somata);
    return g_steal_pointer(&somata);
}
