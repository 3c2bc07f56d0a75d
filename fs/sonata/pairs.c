/* pairs.h5: the edges that BSB gives NEST. All synapses from one cell to another are one edge, with
 * the sum of their weights. An edge for each synapse would come to the same only in some models.
 *
 * The synapses of a pair lie in one block, so one block is sorted at a time. The file's size takes
 * a pass over them all. */
#include "base/hash.h"
#include "base/interrupt.h"
#include "sonata/index.h"
#include "sonata/simulation.h"
#include "sonata/tree.h"
#include "view/memo.h"

#include <inttypes.h>

enum { STEP_ROWS = 4096 };

enum { SOURCE = BSB_OUT, TARGET = BSB_INC, WEIGHT, COLUMNS };

struct pair {
    uint32_t cells[2]; /* by direction, counted from the first cell of their chunk */
    uint64_t synapses;
};

/* A block that has rows. Its pairs end where those of the next part start. */
struct part {
    bsb_block block;
    bsb_chunk_cells chunks[2]; /* by direction */
    uint64_t first_pair;
};

struct pairs {
    double weight;
    size_t count;
    struct part parts[]; /* and one more, for the end */
};

struct question {
    const char *tag;
    const struct part *part;
};

static bool read_synapses(struct scope *scope, const struct question *question, struct pair *pairs)
{
    const struct part *part = question->part;
    g_autofree bsb_location *ends = g_new(bsb_location, (size_t)2 * STEP_ROWS);
    for (uint64_t done = 0; done < part->block.rows; done += STEP_ROWS) {
        size_t count = MIN(part->block.rows - done, STEP_ROWS);
        uint64_t first = part->block.first + done;
        if (!interrupt_check() ||
            !ASK(scope, bsb_connectivity_read, &(bsb_connections){.tag = question->tag}, first,
                 count, ends + (size_t)SOURCE * STEP_ROWS, ends + (size_t)TARGET * STEP_ROWS))
            return false;
        for (size_t side = 0; side < 2; side++)
            for (size_t i = 0; i < count; i++) {
                uint64_t cell =
                    (uint64_t)ends[side * STEP_ROWS + i].cell - part->chunks[side].first_id;
                if (cell >= part->chunks[side].cells)
                    return fail_no_cell(first + i, (bsb_direction)side);
                pairs[done + i].cells[side] = (uint32_t)cell;
            }
    }
    return true;
}

static int compare_pairs(const void *first, const void *second)
{
    const uint32_t *a = ((const struct pair *)first)->cells;
    const uint32_t *b = ((const struct pair *)second)->cells;
    size_t side = a[SOURCE] != b[SOURCE] ? SOURCE : TARGET;
    return (a[side] > b[side]) - (a[side] < b[side]);
}

static bool make_pairs(struct scope *scope, const void *data, struct memo *memo)
{
    const struct question *question = data;
    uint64_t rows = question->part->block.rows;
    struct pair *pairs = memo->value = allocate(rows, sizeof *pairs);
    if (!pairs || !read_synapses(scope, question, pairs))
        return false;
    qsort(pairs, rows, sizeof *pairs, compare_pairs);
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        if (!count || compare_pairs(&pairs[count - 1], &pairs[i]) != 0)
            pairs[count++] = pairs[i];
        pairs[count - 1].synapses++;
    }
    memo->bytes = count * sizeof *pairs;
    memo->value = g_realloc(pairs, memo->bytes);
    return true;
}

/* The value is the part's pairs, which fill its `bytes`. */
static struct memo *ask(struct scope *scope, const char *tag, const struct part *part)
{
    return memo_get(scope, make_pairs, &(struct question){tag, part}, "pairs %" PRIu64 " %s",
                    part->block.first, tag);
}

static int compare_row(const void *row, const void *item)
{
    const struct part *part = item;
    uint64_t number = *(const uint64_t *)row;
    return (number >= part[1].first_pair) - (number < part->first_pair);
}

static bool load_pairs(struct scope *scope, const struct node *node, const void *data,
                       uint64_t first, size_t count, void *const *columns)
{
    const struct pairs *pairs = data;
    const struct part *part =
        bsearch(&first, pairs->parts, pairs->count, sizeof *part, compare_row);
    for (size_t done = 0; done < count; part++) {
        g_autoptr(Memo) memo = ask(scope, node->object, part);
        if (!memo)
            return false;
        if (memo->bytes != (part[1].first_pair - part->first_pair) * sizeof(struct pair))
            return fail(ESTALE, "the connections have changed since their pairs were counted");
        const struct pair *pair =
            (const struct pair *)memo->value + (first + done - part->first_pair);
        for (size_t end = MIN(count, part[1].first_pair - first); done < end; done++, pair++) {
            for (size_t side = 0; side < 2; side++)
                if (columns[side])
                    ((uint64_t *)columns[side])[done] =
                        part->chunks[side].first_id + pair->cells[side];
            if (columns[WEIGHT])
                ((double *)columns[WEIGHT])[done] = pairs->weight * (double)pair->synapses;
        }
    }
    return true;
}

/* Gives each part its chunk at one end. One that the type lacks stays without cells. */
static bool find_chunks(struct scope *scope, struct source *source, const char *type, size_t side)
{
    struct pairs *pairs = source->state;
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    if (!ASK(scope, bsb_placement_locate, &(bsb_cells){.type = type}, &layout))
        return failed_with(ENOENT);
    for (size_t i = 0; layout->count && i < pairs->count; i++) {
        struct part *part = &pairs->parts[i];
        bsb_chunk id = side == SOURCE ? part->block.pre : part->block.post;
        const bsb_chunk_cells *chunk = layout_find_chunk(layout, id);
        if (chunk && chunk->cells > UINT32_MAX)
            return fail(EIO, "chunk %" PRIu64 " has too many cells to pair", id);
        if (chunk)
            part->chunks[side] = *chunk;
    }
    return source_follow(scope, source, "/placement", type);
}

static bool list_parts(struct scope *scope, struct source *source, const char *tag)
{
    AUTO_RESULT bsb_blocks *blocks = NULL;
    if (!ASK(scope, bsb_connectivity_blocks, &(bsb_connections){.tag = tag}, &blocks))
        return false;
    source->state_bytes = sizeof(struct pairs) + (blocks->count + 1) * sizeof(struct part);
    source->free_state = g_free;
    struct pairs *pairs = source->state = allocate(source->state_bytes, 1);
    if (!pairs)
        return false;
    for (size_t i = 0; i < blocks->count; i++)
        if (blocks->blocks[i].rows)
            pairs->parts[pairs->count++].block = blocks->blocks[i];
    return source_follow(scope, source, "/connectivity", tag);
}

static bool count_pairs(struct scope *scope, const char *tag, struct pairs *pairs)
{
    for (struct part *part = pairs->parts; part < pairs->parts + pairs->count; part++) {
        g_autoptr(Memo) memo = ask(scope, tag, part);
        if (!memo)
            return false;
        part[1].first_pair = part->first_pair + memo->bytes / sizeof(struct pair);
    }
    return true;
}

bool generate_paired_edges(struct scope *scope, const struct node *node, struct source *source)
{
    static const char *const names[COLUMNS] = {
        [SOURCE] = "source_node_id", [TARGET] = "target_node_id", [WEIGHT] = "0/syn_weight"};
    const char *tag = node->object;
    g_autoptr(Model) model = model_of_pairs(scope, tag);
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!model || !ASK(scope, bsb_connectivity_describe, tag, &info))
        return false;
    if (!list_parts(scope, source, tag))
        return false;
    if (!find_chunks(scope, source, info->pre, SOURCE) ||
        !find_chunks(scope, source, info->post, TARGET))
        return false;
    struct pairs *pairs = source->state;
    if (!count_pairs(scope, tag, pairs))
        return false;
    pairs->weight = model->weight;
    source->version = hash_bytes(source->version, &pairs->weight, sizeof pairs->weight);

    g_autoptr(Hdf5) file = hdf5_new_edges(tag, pairs->parts[pairs->count].first_pair);
    for (unsigned i = 0; i < COLUMNS; i++)
        hdf5_add_column(file, names[i], i == WEIGHT ? BSB_FLOAT64 : BSB_UINT64,
                        (struct rows){.data = pairs, .load_columns = load_pairs, .column = i});
    hdf5_add_attribute(file, names[SOURCE], "node_population", &info->pre);
    hdf5_add_attribute(file, names[TARGET], "node_population", &info->post);
    return hdf5_finish(file, scope, source);
}
