/* The distinct pairs of cells in a set. All of a cell's outputs are stored with its chunk, so the
 * chunks are taken one at a time. Memory follows the largest of them, and the number of cells. */
#include "tree/census.h"

#include <math.h>

enum { STEP_ROWS = 4096, YIELD_ROWS = 64 * STEP_ROWS };

/* Of positive whole numbers. */
struct moments {
    uint64_t count, sum, squares;
};

struct target {
    uint32_t synapses; /* from the presynaptic cell at hand */
    uint32_t partners;
};

struct tally {
    struct scope *scope;
    struct content *content;
    const char *tag;
    bool is_recurrent, stray;
    uint64_t done, total, post_cells;
    struct target *targets;
    struct moments per_pair, convergence, divergence;
    uint64_t autapses;
    /* For the chunk at hand: the two ends of each row, and the second in the order of the first. */
    size_t room;
    uint32_t *pre, *post, *sorted;
    bsb_location ends[2][STEP_ROWS];
};

static void tally_free(struct tally *tally)
{
    g_free(tally->targets);
    g_free(tally->pre);
    g_free(tally);
}

typedef struct tally Tally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

static void moments_add(struct moments *moments, uint64_t value)
{
    moments->count++;
    moments->sum += value;
    moments->squares += value * value;
}

static void moments_give(const struct moments *moments, double *mean_and_deviation)
{
    if (!moments->count)
        return;
    long double mean = (long double)moments->sum / moments->count;
    mean_and_deviation[0] = (double)moments->sum / (double)moments->count;
    mean_and_deviation[1] =
        (double)sqrtl(fmaxl((long double)moments->squares / moments->count - mean * mean, 0));
}

static bool make_room(struct tally *tally, uint64_t rows)
{
    if (rows <= tally->room)
        return true;
    g_free(tally->pre);
    tally->room = rows + rows / 4;
    if (!(tally->pre = allocate(tally->room, 3 * sizeof *tally->pre)))
        return false;
    tally->post = tally->pre + tally->room;
    tally->sorted = tally->post + tally->room;
    return true;
}

/* Also counts each presynaptic cell's rows. */
static bool read_chunk(struct tally *tally, const bsb_connections *selection, uint64_t rows,
                       const bsb_chunk_cells *chunk, uint32_t *counts)
{
    for (uint64_t first = 0; first < rows; first += STEP_ROWS) {
        size_t step = MIN(rows - first, STEP_ROWS);
        if (first % YIELD_ROWS == 0) {
            content_progress(tally->content, tally->tag, tally->done + first, tally->total);
            if (!content_yield(tally->content, tally->scope))
                return false;
        }
        if (!ASK(tally->scope, bsb_connectivity_read, selection, first, step, tally->ends[0],
                 tally->ends[1]))
            return false;
        for (size_t i = 0; i < step; i++) {
            uint64_t pre = (uint64_t)tally->ends[0][i].cell - chunk->first_id;
            uint64_t post = (uint64_t)tally->ends[1][i].cell;
            if (pre >= chunk->cells || post >= tally->post_cells)
                return tally->stray = true;
            counts[tally->pre[first + i] = (uint32_t)pre]++;
            tally->post[first + i] = (uint32_t)post;
        }
    }
    return true;
}

static void tally_cell(struct tally *tally, uint64_t id, const uint32_t *posts, size_t count)
{
    struct target *targets = tally->targets;
    struct moments per_pair = {0};
    uint64_t newly_reached = 0;
    uint64_t partners_before = 0;
    for (size_t i = 0; i < count; i++)
        targets[posts[i]].synapses++;
    if (tally->is_recurrent)
        tally->autapses += targets[id].synapses;
    for (size_t i = 0; i < count; i++) {
        struct target *target = &targets[posts[i]];
        if (!target->synapses)
            continue;
        moments_add(&per_pair, target->synapses);
        newly_reached += !target->partners;
        partners_before += target->partners++;
        target->synapses = 0;
    }
    moments_add(&tally->divergence, per_pair.count);
    tally->per_pair.count += per_pair.count;
    tally->per_pair.sum += per_pair.sum;
    tally->per_pair.squares += per_pair.squares;
    /* From n to n + 1 partners, the square grows by 2n + 1. */
    tally->convergence.count += newly_reached;
    tally->convergence.sum += per_pair.count;
    tally->convergence.squares += 2 * partners_before + per_pair.count;
}

static bool check_size(uint64_t count)
{
    return count <= UINT32_MAX ||
           fail(EFBIG, "the summary takes up to 4,294,967,295 cells in a type, and as many "
                       "connections in a chunk");
}

static bool tally_chunk(struct tally *tally, const bsb_chunk_cells *chunk)
{
    bsb_connections selection = {tally->tag, .from = {1, &chunk->chunk}};
    uint64_t rows;
    if (!ASK(tally->scope, bsb_connectivity_count, &selection, &rows))
        return false;
    if (!rows)
        return true;
    g_autofree uint32_t *starts = allocate(chunk->cells + 1, sizeof *starts);
    if (!starts || !check_size(MAX(rows, chunk->cells)) || !make_room(tally, rows) ||
        !read_chunk(tally, &selection, rows, chunk, starts))
        return false;
    if (tally->stray)
        return true;
    for (uint64_t cell = 0; cell < chunk->cells; cell++)
        starts[cell + 1] += starts[cell];
    for (uint64_t row = 0; row < rows; row++)
        tally->sorted[--starts[tally->pre[row]]] = tally->post[row];
    for (uint64_t cell = 0; cell < chunk->cells; cell++)
        if (starts[cell + 1] > starts[cell])
            tally_cell(tally, chunk->first_id + cell, tally->sorted + starts[cell],
                       starts[cell + 1] - starts[cell]);
    tally->done += rows;
    return true;
}

/* A type without a placement set has no cells. */
static bool count_cells(struct scope *scope, const char *type, uint64_t *count)
{
    *count = 0;
    return ASK(scope, bsb_placement_count, &(bsb_cells){.type = type}, count) ||
           failed_with(ENOENT);
}

bool pairs_count(struct scope *scope, struct content *content, struct census_row *set, bool *stray)
{
    g_autoptr(Tally) tally = g_new0(struct tally, 1);
    tally->scope = scope;
    tally->content = content;
    tally->tag = set->names[0];
    tally->is_recurrent = same(set->names[1], set->names[2]);
    tally->total = (uint64_t)set->figures[SET_SYNAPSES];
    uint64_t pre_cells;
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    if (!count_cells(scope, set->names[1], &pre_cells) ||
        !count_cells(scope, set->names[2], &tally->post_cells) || !check_size(tally->post_cells) ||
        (pre_cells &&
         !ASK(scope, bsb_placement_locate, &(bsb_cells){.type = set->names[1]}, &layout)) ||
        !(tally->targets = allocate(tally->post_cells, sizeof *tally->targets)))
        return false;
    for (size_t i = 0; layout && i < layout->count && !tally->stray; i++)
        if (!tally_chunk(tally, &layout->chunks[i]))
            return false;
    /* Rows are also left over if their chunk has no cells. */
    *stray = tally->done != tally->total;
    if (*stray)
        return true;
    set->figures[SET_PAIRS] = (double)tally->per_pair.count;
    moments_give(&tally->per_pair, set->figures + SET_PER_PAIR);
    moments_give(&tally->convergence, set->figures + SET_CONVERGENCE);
    moments_give(&tally->divergence, set->figures + SET_DIVERGENCE);
    set->figures[SET_AUTAPSES] = (double)tally->autapses;
    set->figures[SET_PRE_UNCONNECTED] = (double)(pre_cells - tally->divergence.count);
    set->figures[SET_POST_UNCONNECTED] = (double)(tally->post_cells - tally->convergence.count);
    return true;
}
