/* An index lists the edges sorted by node, as ranges of consecutive ids. A chunk's cells have
 * consecutive ids, and the blocks say how many edges each chunk has. It gets a row for each, so the
 * size follows from the counts, and one chunk is sorted at a time, when its part is read. Its
 * ranges come first. The rows that are left hold empty ranges, to which no node points.
 *
 * Both indices are made from the outgoing copy of the connections, whose rows are the edge ids.
 * Nothing in the format says that the incoming copy has them in the same order. */
#include "sonata/index.h"

#include "base/interrupt.h"
#include "view/memo.h"

#include <inttypes.h>

enum { STEP_ROWS = 4096 };

/* A chunk with cells. Its cells, ranges and blocks end where those of the next part start. */
struct part {
    uint64_t first_cell, first_range, chunk;
    size_t first_block;
};

struct index {
    bsb_direction direction;
    size_t count;
    struct part *parts; /* and one more, for the end */
    const bsb_block **blocks;
};

struct range {
    uint64_t start, end;
};

bool fail_no_cell(uint64_t edge, bsb_direction direction)
{
    return fail(
        EIO, "the %ssynaptic cell of connection %" PRIu64 " does not exist; bsbfs check tells more",
        direction == BSB_OUT ? "pre" : "post", edge);
}

/* The last part in which the field at `offset` is at most `value`. */
static struct part *find_part(const struct index *index, size_t offset, uint64_t value)
{
    struct part *part = index->parts;
    for (size_t count = index->count, half; count > 1; count -= half) {
        half = count / 2;
        part += *(const uint64_t *)((const char *)&part[half] + offset) <= value ? half : 0;
    }
    return part;
}

static struct part *part_of_block(const struct index *index, const bsb_block *block)
{
    bsb_chunk chunk = index->direction == BSB_OUT ? block->pre : block->post;
    struct part *part = find_part(index, offsetof(struct part, chunk), chunk);
    return index->count && part->chunk == chunk ? part : NULL;
}

/* A counting sort, which keeps each part's blocks in the order of their edges. */
static bool sort_blocks(struct index *index, const bsb_blocks *blocks)
{
    for (const bsb_block *block = blocks->blocks; block < blocks->blocks + blocks->count; block++) {
        struct part *part = part_of_block(index, block);
        if (!part && block->rows)
            return fail_no_cell(block->first, index->direction);
        if (part) {
            part->first_block++;
            part[1].first_range += block->rows;
        }
    }
    for (struct part *part = index->parts; part < index->parts + index->count; part++) {
        part[1].first_block += part->first_block;
        part[1].first_range += part->first_range;
    }
    for (size_t i = blocks->count; i-- > 0;) {
        struct part *part = part_of_block(index, &blocks->blocks[i]);
        if (part)
            index->blocks[--part->first_block] = &blocks->blocks[i];
    }
    return true;
}

struct index *index_new(struct scope *scope, const char *type, bsb_direction direction,
                        const bsb_blocks *blocks)
{
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    bool exists;
    if (!ASK(scope, bsb_placement_has, type, &exists) ||
        (exists && !ASK(scope, bsb_placement_locate, &(bsb_cells){.type = type}, &layout)))
        return NULL;
    size_t chunks = layout ? layout->count : 0;
    struct index *index = g_new(struct index, 1);
    *index = (struct index){direction, 0, g_new0(struct part, chunks + 1),
                            g_new(const bsb_block *, blocks->count)};
    for (size_t i = 0; i < chunks; i++) {
        const bsb_chunk_cells *chunk = &layout->chunks[i];
        if (!chunk->cells)
            continue;
        index->parts[index->count++].chunk = chunk->chunk;
        index->parts[index->count].first_cell = chunk->first_id + chunk->cells;
    }
    if (sort_blocks(index, blocks))
        return index;
    index_free(index);
    return NULL;
}

void index_free(struct index *index)
{
    g_free(index->parts);
    g_free(index->blocks);
    g_free(index);
}

size_t index_bytes(const struct index *index)
{
    return index->count * sizeof(struct part) +
           index->parts[index->count].first_block * sizeof(void *);
}

struct question {
    const char *tag;
    const struct index *index;
    const struct part *part;
};

/* Goes through a part's edges in their order. No cell is UINT32_MAX. */
struct walk {
    uint32_t cell;
    uint64_t next_edge;
};

static bool starts_range(struct walk *walk, uint32_t cell, uint64_t edge)
{
    bool starts = cell != walk->cell || edge != walk->next_edge;
    *walk = (struct walk){cell, edge + 1};
    return starts;
}

/* Where each cell's ranges start within the part, and their end. `cells` is NULL, or gets the cell
 * of each edge. */
static uint64_t *count_ranges(struct scope *scope, const struct question *question, uint32_t *cells)
{
    const struct part *part = question->part;
    bool is_out = question->index->direction == BSB_OUT;
    uint64_t size = part[1].first_cell - part->first_cell;
    if (size > UINT32_MAX) {
        failure_set(EIO, "chunk %" PRIu64 " has too many cells to index", part->chunk);
        return NULL;
    }
    g_autofree uint64_t *starts = allocate(size + 1, sizeof *starts);
    g_autofree bsb_location *ends = g_new(bsb_location, STEP_ROWS);
    bsb_connections all = {.tag = question->tag};
    struct walk walk = {.cell = UINT32_MAX};
    for (size_t b = part->first_block; starts && b < part[1].first_block; b++) {
        const bsb_block *block = question->index->blocks[b];
        for (uint64_t done = 0; done < block->rows; done += STEP_ROWS) {
            size_t count = MIN(block->rows - done, STEP_ROWS);
            if (!interrupt_check() || !ASK(scope, bsb_connectivity_read, &all, block->first + done,
                                           count, is_out ? ends : NULL, is_out ? NULL : ends))
                return NULL;
            for (size_t i = 0; i < count; i++) {
                uint64_t cell = (uint64_t)ends[i].cell - part->first_cell;
                if (cell >= size) {
                    fail_no_cell(block->first + done + i, question->index->direction);
                    return NULL;
                }
                starts[cell + 1] += starts_range(&walk, (uint32_t)cell, block->first + done + i);
                if (cells)
                    *cells++ = (uint32_t)cell;
            }
        }
    }
    for (uint64_t cell = 0; starts && cell < size; cell++)
        starts[cell + 1] += starts[cell];
    return g_steal_pointer(&starts);
}

static bool make_starts(struct scope *scope, const void *data, struct memo *memo)
{
    const struct question *question = data;
    memo->bytes = (question->part[1].first_cell - question->part->first_cell) * sizeof(uint64_t);
    return (memo->value = count_ranges(scope, question, NULL));
}

static bool make_ranges(struct scope *scope, const void *data, struct memo *memo)
{
    const struct question *question = data;
    const struct part *part = question->part;
    g_autofree uint32_t *cells = allocate(part[1].first_range - part->first_range, sizeof *cells);
    g_autofree uint64_t *next = cells ? count_ranges(scope, question, cells) : NULL;
    if (!next)
        return false;
    uint64_t count = next[part[1].first_cell - part->first_cell];
    struct range *ranges = memo->value = allocate(count, sizeof *ranges);
    struct walk walk = {.cell = UINT32_MAX};
    const uint32_t *cell = cells;
    for (size_t b = part->first_block; ranges && b < part[1].first_block; b++) {
        const bsb_block *block = question->index->blocks[b];
        for (uint64_t edge = block->first, end = edge + block->rows; edge < end; edge++, cell++) {
            if (starts_range(&walk, *cell, edge))
                ranges[next[*cell]++].start = edge;
            ranges[next[*cell] - 1].end = edge + 1;
        }
    }
    memo->bytes = count * sizeof *ranges;
    return ranges;
}

static struct memo *ask(struct scope *scope, const struct node *node, const struct index *index,
                        const struct part *part, memo_fn *make)
{
    return memo_get(scope, make, &(struct question){node->object, index, part},
                    "%s %d %" PRIu64 " %s", make == make_ranges ? "ranges" : "starts",
                    index->direction, part->chunk, node->object);
}

static bool load_node_ranges(struct scope *scope, const struct node *node, const void *data,
                             uint64_t first, size_t count, void *rows)
{
    struct range *range = rows;
    for (uint64_t cell = first, end = first + count; cell < end;) {
        const struct part *part = find_part(data, offsetof(struct part, first_cell), cell);
        g_autoptr(Memo) memo = ask(scope, node, data, part, make_starts);
        if (!memo)
            return false;
        const uint64_t *start = (const uint64_t *)memo->value + (cell - part->first_cell);
        for (; cell < MIN(end, part[1].first_cell); cell++, start++)
            *range++ = (struct range){part->first_range + start[0], part->first_range + start[1]};
    }
    return true;
}

static bool load_edge_ranges(struct scope *scope, const struct node *node, const void *data,
                             uint64_t first, size_t count, void *rows)
{
    struct range *range = rows;
    for (uint64_t row = first, end = first + count; row < end;) {
        const struct part *part = find_part(data, offsetof(struct part, first_range), row);
        g_autoptr(Memo) memo = ask(scope, node, data, part, make_ranges);
        if (!memo)
            return false;
        const struct range *ranges = memo->value;
        uint64_t used = memo->bytes / sizeof *ranges;
        for (uint64_t stop = MIN(end, part[1].first_range); row < stop; row++) {
            uint64_t at = row - part->first_range;
            *range++ = at < used ? ranges[at] : (struct range){0};
        }
    }
    return true;
}

void index_describe(const struct index *index, struct hdf5 *file)
{
    const char *group = index->direction == BSB_OUT ? "source_to_target" : "target_to_source";
    const struct part *end = &index->parts[index->count];
    g_autofree char *nodes = g_strdup_printf("indices/%s/node_id_to_ranges", group);
    g_autofree char *edges = g_strdup_printf("indices/%s/range_to_edge_id", group);
    /* bmtk spells it without the s. */
    g_autofree char *bmtk_nodes = g_strndup(nodes, strlen(nodes) - 1);
    hdf5_add_ranges(
        file, nodes,
        (struct rows){
            .count = end->first_cell, .load = load_node_ranges, .data = index, .is_derived = true});
    hdf5_add_link(file, bmtk_nodes, nodes);
    hdf5_add_ranges(file, edges,
                    (struct rows){.count = end->first_range,
                                  .load = load_edge_ranges,
                                  .data = index,
                                  .is_derived = true});
}
