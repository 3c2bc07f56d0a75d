#include "resource/connectivity/connect.h"

#include "base/util.h"
#include "resource/placement/selection.h"

static const char *const end_names[] = {"presynaptic cell", "postsynaptic cell"};

/* The top bit is set if the cell is below 0, or the branch or the point below -1. */
static uint64_t sign_bits(bsb_location at)
{
    uint64_t branch = (uint64_t)at.branch;
    uint64_t point = (uint64_t)at.point;
    return (uint64_t)at.cell | (branch & (branch + 1)) | (point & (point + 1));
}

bool locations_check(const bsb_locations ends[2], int64_t highest[2])
{
    if (ends[END_PRE].rows != ends[END_POST].rows)
        return fail(BSB_EINVAL, "%zu presynaptic locations do not match %zu postsynaptic ones",
                    ends[END_PRE].rows, ends[END_POST].rows);
    for (enum end end = END_PRE; end <= END_POST; end++) {
        const bsb_location *at = ends[end].values;
        if (ends[end].rows && !given(at, "the array of locations"))
            return false;
        int64_t top = -1;
        uint64_t signs = 0;
        for (size_t i = 0; i < ends[end].rows; i++) {
            signs |= sign_bits(at[i]);
            top = at[i].cell > top ? at[i].cell : top;
        }
        for (size_t i = 0; signs >> 63; i++)
            if (sign_bits(at[i]) >> 63)
                return fail(BSB_ERANGE,
                            "row %zu has %s %" PRId64 ", branch %" PRId64 " and point %" PRId64
                            ", which is out of range",
                            i, end_names[end], at[i].cell, at[i].branch, at[i].point);
        highest[end] = top;
    }
    return true;
}

bool connect_check_cells(struct call *call, const struct connectivity *set, const bsb_chunk pair[2],
                         const int64_t highest[2])
{
    for (enum end end = END_PRE; end <= END_POST; end++) {
        if (!chunk_check(pair[end]))
            return false;
        if (call->flags & BSB_FORCE || highest[end] < 0)
            continue;
        struct placement *cells = placement_get(call, set->types[end]);
        struct placed_chunk *chunk;
        if (!cells || !placement_chunk(call, cells, pair[end], &chunk))
            return false;
        if (!chunk || (uint64_t)highest[end] >= chunk->cells)
            return fail(BSB_ERANGE,
                        "%s %" PRId64 " is out of range: chunk " CHUNK_FORMAT " has %" PRIu64
                        " of type '%s'",
                        end_names[end], highest[end], pair[end], chunk ? chunk->cells : 0,
                        cells->type);
    }
    return true;
}

static bool connect_chunks(struct call *call, struct connectivity *set, const bsb_chunk pair[2],
                           const bsb_locations ends[2])
{
    int64_t highest[2];
    size_t count = ends[END_PRE].rows;
    if (!locations_check(ends, highest) || !connect_check_cells(call, set, pair, highest))
        return false;
    if (count && !(pending_check(call, set, (const bsb_chunk(*)[2])pair, 1) &&
                   connectivity_change(call, set)))
        return false;
    for (size_t done = 0; done < count; done += PENDING_STEP_ROWS) {
        size_t rows = min_u64(count - done, PENDING_STEP_ROWS);
        bsb_location *room[2];
        if (!pending_add(call, set, pair, rows, room))
            return false;
        for (enum end end = END_PRE; end <= END_POST; end++)
            memcpy(room[end], ends[end].values + done, rows * sizeof(bsb_location));
    }
    return true;
}

bsb_status bsb_connect_chunks(bsb_engine *engine, bsb_handle *handle, const char *tag,
                              bsb_chunk pre_chunk, bsb_chunk post_chunk, bsb_locations pre,
                              bsb_locations post, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct connectivity *set = call_write(&call, flags) ? connectivity_get(&call, tag) : NULL;
    return call_end(&call, set && connect_chunks(&call, set, (bsb_chunk[]){pre_chunk, post_chunk},
                                                 (bsb_locations[]){pre, post}));
}

/* ---- By id: a counting sort of the rows into pairs of chunks, which keeps their order ---- */

struct bucket {
    bsb_chunk pair[2];
    size_t rows;
    size_t end; /* in `order`, of the rows that are sorted so far */
};

struct sorting {
    struct selection *selections[2];
    const bsb_locations *ends;
    size_t count;
    struct map *buckets;
    size_t *order;
};

static struct bucket *bucket_of(const struct sorting *sorting, size_t row, struct bucket *likely)
{
    bsb_chunk pair[2];
    uint64_t cell;
    for (enum end end = END_PRE; end <= END_POST; end++)
        pair[end] = selection_cell(sorting->selections[end],
                                   (uint64_t)sorting->ends[end].values[row].cell, &cell)
                        ->chunk->id;
    if (likely && likely->pair[0] == pair[0] && likely->pair[1] == pair[1])
        return likely;
    struct bucket *bucket = map_require(sorting->buckets, pair, sizeof pair);
    if (bucket)
        memcpy(bucket->pair, pair, sizeof pair);
    return bucket;
}

static bool sort_rows(struct call *call, struct connectivity *set, struct sorting *sorting)
{
    struct bucket *bucket = NULL;
    for (size_t row = 0; row < sorting->count; row++) {
        bucket = bucket_of(sorting, row, bucket);
        if (!bucket)
            return false;
        bucket->rows++;
    }
    bsb_chunk(*pairs)[2] = pool_raw(call->scratch, map_count(sorting->buckets), sizeof *pairs);
    size_t count = 0;
    size_t start = 0;
    if (!pairs)
        return false;
    map_each (struct bucket, each, sorting->buckets) {
        memcpy(pairs[count++], each->pair, sizeof each->pair);
        each->end = start;
        start += each->rows;
    }
    for (size_t row = 0; row < sorting->count; row++) {
        bucket = bucket_of(sorting, row, bucket);
        sorting->order[bucket->end++] = row;
    }
    return pending_check(call, set, (const bsb_chunk(*)[2])pairs, count);
}

static bool add_bucket(struct call *call, struct connectivity *set, const struct sorting *sorting,
                       const struct bucket *bucket)
{
    for (size_t at = bucket->end - bucket->rows; at < bucket->end; at += PENDING_STEP_ROWS) {
        size_t rows = min_u64(bucket->end - at, PENDING_STEP_ROWS);
        bsb_location *room[2];
        if (!pending_add(call, set, bucket->pair, rows, room))
            return false;
        for (enum end end = END_PRE; end <= END_POST; end++) {
            for (size_t i = 0; i < rows; i++) {
                bsb_location location = sorting->ends[end].values[sorting->order[at + i]];
                uint64_t cell;
                selection_cell(sorting->selections[end], (uint64_t)location.cell, &cell);
                room[end][i] = (bsb_location){(int64_t)cell, location.branch, location.point};
            }
        }
    }
    return true;
}

static struct selection *select_end(struct call *call, const struct connectivity *set, enum end end,
                                    const bsb_cells *given_cells, int64_t highest)
{
    bsb_cells cells = given_cells ? *given_cells : (bsb_cells){0};
    if (cells.type && strcmp(cells.type, set->types[end]) != 0) {
        error_set(BSB_EINVAL, "each %s of '%s' is a '%s', not a '%s'", end_names[end], set->tag,
                  set->types[end], cells.type);
        return NULL;
    }
    cells.type = set->types[end];
    struct selection *selection = selection_get(call, &cells);
    return selection && (highest < 0 || selection_check_row(selection, highest, end_names[end])) &&
                   selection_index(call, selection)
               ? selection
               : NULL;
}

static bool connect_ids(struct call *call, struct connectivity *set,
                        const bsb_cells *const cells[2], const bsb_locations ends[2])
{
    int64_t highest[2];
    if (!locations_check(ends, highest))
        return false;
    struct sorting sorting = {.ends = ends, .count = ends[END_PRE].rows};
    for (enum end end = END_PRE; end <= END_POST; end++)
        if (!(sorting.selections[end] = select_end(call, set, end, cells[end], highest[end])))
            return false;
    sorting.buckets = map_new(call->scratch, sizeof(struct bucket));
    sorting.order = pool_raw(call->scratch, sorting.count, sizeof *sorting.order);
    if (!sorting.buckets || !sorting.order || !sort_rows(call, set, &sorting))
        return false;
    map_each (const struct bucket, bucket, sorting.buckets)
        if (!connectivity_change(call, set) || !add_bucket(call, set, &sorting, bucket))
            return false;
    return true;
}

bsb_status bsb_connect(bsb_engine *engine, bsb_handle *handle, const char *tag,
                       const bsb_cells *from, const bsb_cells *to, bsb_locations pre,
                       bsb_locations post, unsigned flags)
{
    struct call call = CALL(engine, handle);
    struct connectivity *set = call_write(&call, flags) ? connectivity_get(&call, tag) : NULL;
    return call_end(&call, set && connect_ids(&call, set, (const bsb_cells *[]){from, to},
                                              (bsb_locations[]){pre, post}));
}
