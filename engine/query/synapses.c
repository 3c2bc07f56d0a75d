/* The connections of one cell. The file keeps a chunk's connections by partner chunk, so the first
 * question about a chunk sorts their row numbers by cell. Later ones read only their own rows. */
#include "base/util.h"
#include "query/points.h"
#include "resource/common/members.h"
#include "resource/connectivity/plan.h"

enum { STEP_ROWS = 2048 };
/* Rows that lie closer than this are read in one piece. */
enum { NEAR_ROWS = 16 };

/* The rows of cell i in the plan of its chunk are rows[starts[i]] up to rows[starts[i + 1]]. */
struct cell_index {
    uint32_t *starts, *rows;
};

/* One cell's end of one set. */
struct side {
    struct call *call;
    const struct placed_chunk *chunk;
    uint64_t cell, first_id; /* within the chunk; of the chunk */
    enum end end;
    const struct connection_plan *plan;
    bsb_location *buffer; /* of STEP_ROWS */
};

/* A stored id that the chunk does not have counts as the cell after its last. */
static bool read_cells(const struct side *side, uint32_t *cells, uint32_t *counts)
{
    for (uint64_t first = 0; first < side->plan->rows; first += STEP_ROWS) {
        uint64_t count = min_u64(side->plan->rows - first, STEP_ROWS);
        if (!connection_plan_read(side->call, side->plan, side->end, first, count, side->buffer))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            uint64_t cell = (uint64_t)side->buffer[i].cell - side->first_id;
            counts[cells[first + i] = (uint32_t)min_u64(cell, side->chunk->cells)]++;
        }
    }
    return true;
}

static const struct cell_index *index_get(const struct side *side)
{
    struct call *call = side->call;
    struct cache_key key = {.object = side->plan->blocks->local};
    struct cell_index *index = catalog_find(call->catalog, CATALOG_CACHE, &key, sizeof key);
    uint64_t rows = side->plan->rows;
    uint64_t slots = side->chunk->cells + 1;
    if (index || (max_u64(rows, slots) > UINT32_MAX &&
                  !fail(BSB_ELIMIT, "%s has too many rows", side->plan->blocks->local->path)))
        return index;
    POOL_AUTO uint32_t *cells = pool_raw(NULL, rows, sizeof *cells);
    if (!cells || !(index = pool_new(call->scratch, struct cell_index)) ||
        !(index->starts = pool_array(index, slots, sizeof *index->starts)) ||
        !(index->rows = pool_raw(index, rows, sizeof *index->rows)) ||
        !read_cells(side, cells, index->starts))
        return NULL;
    for (uint64_t i = 1; i < slots; i++)
        index->starts[i] += index->starts[i - 1];
    for (uint64_t row = rows; row--;)
        index->rows[--index->starts[cells[row]]] = (uint32_t)row;
    return catalog_cache(call->catalog, &key, sizeof key, index, (rows + slots) * sizeof *cells);
}

static bool gather(const struct side *side, enum end end, const uint32_t *rows, size_t count,
                   bsb_location *locations)
{
    for (size_t done = 0; done < count;) {
        uint32_t first = rows[done];
        size_t last = done;
        while (last + 1 < count && rows[last + 1] - rows[last] <= NEAR_ROWS &&
               rows[last + 1] - first < STEP_ROWS)
            last++;
        if (!connection_plan_read(side->call, side->plan, end, first, rows[last] - first + 1,
                                  side->buffer))
            return false;
        for (; done <= last; done++)
            locations[done] = side->buffer[rows[done] - first];
    }
    return true;
}

static bool fill(const struct side *side, const struct selection *cells, bsb_synapses *synapses)
{
    const struct cell_index *index = index_get(side);
    if (!index)
        return false;
    void *result = side->call->result;
    const uint32_t *rows = index->rows + index->starts[side->cell];
    size_t count = index->starts[side->cell + 1] - index->starts[side->cell];
    bsb_location *ends[2] = {pool_raw(result, count, sizeof **ends),
                             pool_raw(result, count, sizeof **ends)};
    double *xyz = pool_raw(result, count, sizeof(double[3]));
    *synapses = (bsb_synapses){.count = count, .pre = ends[END_PRE], ends[END_POST], xyz};
    return ends[END_PRE] && ends[END_POST] && xyz &&
           gather(side, END_PRE, rows, count, ends[END_PRE]) &&
           gather(side, END_POST, rows, count, ends[END_POST]) &&
           points_locate(side->call, cells, ends[side->end], count, xyz);
}

static bool add_set(struct side *side, const struct selection *cells, const char *tag,
                    bsb_direction direction, bsb_synapses *synapses)
{
    struct call *call = side->call;
    const struct connectivity *set = connectivity_get(call, tag);
    if (!set || strcmp(set->types[side->end], cells->set->type) != 0)
        return set != NULL;
    bsb_connections chunk = {.tag = tag, .direction = direction};
    *(direction == BSB_OUT ? &chunk.from : &chunk.to) = (bsb_chunks){1, &side->chunk->id};
    side->plan = connection_plan_get(call, &chunk);
    return side->plan && (!side->plan->rows || fill(side, cells, synapses)) &&
           (synapses->tag = pool_text(call->result, tag)) &&
           (synapses->partner_type = pool_text(call->result, set->types[!side->end]));
}

static bool find_synapses(struct call *call, const char *type, int64_t id, bsb_direction direction)
{
    const struct selection *cells = selection_get(call, &(bsb_cells){.type = type});
    if (!cells || !direction_check(direction) || !selection_check_row(cells, id, "cell"))
        return false;
    struct side side = {call, .end = local_end(direction),
                        .buffer = pool_raw(call->scratch, STEP_ROWS, sizeof *side.buffer)};
    const struct run *run = selection_cell(cells, (uint64_t)id, &side.cell);
    side.chunk = run->chunk;
    side.first_id = run->first_row;
    const bsb_names *tags = members_of(call, &connectivity_sets);
    bsb_synapse_sets *result = tags && side.buffer ? call_result(call, bsb_synapse_sets) : NULL;
    bsb_synapses *sets = result ? pool_array(result, tags->count, sizeof *sets) : NULL;
    if (!sets)
        return false;
    result->sets = sets;
    for (size_t i = 0; i < tags->count; i++) {
        bsb_synapses synapses = {0};
        if (!add_set(&side, cells, tags->names[i], direction, &synapses))
            return false;
        if (synapses.tag)
            sets[result->count++] = synapses;
    }
    return true;
}

bsb_status bsb_cell_synapses(bsb_engine *engine, bsb_handle *handle, const char *type, int64_t id,
                             bsb_direction direction, bsb_synapse_sets **sets)
{
    struct call call = CALL_FOR(engine, handle, sets);
    return call_end(&call, call_read(&call) && find_synapses(&call, type, id, direction));
}
