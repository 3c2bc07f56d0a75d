/* Two connectivity sets as multisets of rows, with network-wide ids.
 *
 * Both are stored by presynaptic chunk, and chunks are ranges of ids. So a window moves over the
 * presynaptic ids, by at least one chunk of each side. Within it, equal rows cancel in a hash
 * table. What is left has no match, unless it lies past the window's end, in a chunk that reaches
 * further: that waits for the next window. */
#include "base/hash.h"
#include "format/columns.h"
#include "format/printers/json.h"
#include "view/node.h"
#include "whole/diff.h"

enum { STEP_ROWS = 1 << 12 };

struct link {
    bsb_location pre, post;
};

struct stream {
    struct scope *scope;
    bsb_connections selection;
    bsb_blocks *blocks;
    bsb_placement_layout *layout; /* NULL if the type has no set */
    size_t next_block, next_chunk;
    uint64_t rows, rows_read;
    struct link *links;
    size_t count, room;
    uint64_t unmatched;
    struct link least; /* of those */
};

static void streams_clear(struct stream (*streams)[SIDES])
{
    EACH_SIDE (side) {
        bsb_free((*streams)[side].blocks);
        bsb_free((*streams)[side].layout);
        g_free((*streams)[side].links);
    }
}

/* The ids [*first, *end) of the next block's presynaptic chunk. False after the last block. */
static bool next_range(struct stream *stream, int64_t *first, int64_t *end)
{
    if (stream->next_block == stream->blocks->count)
        return false;
    bsb_chunk pre = stream->blocks->blocks[stream->next_block].pre;
    size_t count = stream->layout ? stream->layout->count : 0;
    while (stream->next_chunk + 1 < count && stream->layout->chunks[stream->next_chunk].chunk < pre)
        stream->next_chunk++;
    const bsb_chunk_cells *chunk = count ? &stream->layout->chunks[stream->next_chunk] : NULL;
    *first = chunk ? (int64_t)chunk->first_id : 0;
    *end = *first + (chunk && chunk->cells ? (int64_t)chunk->cells : 1);
    return true;
}

/* Adds the rows of the chunks that begin before `end`. */
static bool load(struct stream *stream, int64_t end, bsb_location *room)
{
    uint64_t until = stream->rows_read;
    for (int64_t first; next_range(stream, &first, &(int64_t){0}) && first < end;)
        until += stream->blocks->blocks[stream->next_block++].rows;
    size_t needed = stream->count + (until - stream->rows_read);
    if (needed > stream->room) {
        struct link *links = g_try_realloc_n(stream->links, needed, sizeof *links);
        if (!links)
            return fail(ENOMEM, "out of memory for %zu connections", needed);
        stream->links = links;
        stream->room = needed;
    }
    for (size_t step; (step = MIN(until - stream->rows_read, STEP_ROWS));
         stream->rows_read += step) {
        if (!ASK(stream->scope, bsb_connectivity_read, &stream->selection, stream->rows_read, step,
                 room, room + step))
            return false;
        for (size_t i = 0; i < step; i++)
            stream->links[stream->count++] = (struct link){room[i], room[step + i]};
    }
    return true;
}

static bool links_equal(const struct link *a, const struct link *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* A distinct row of A: its place plus one, and how many of its copies are not yet matched. */
struct slot {
    uint32_t row, copies;
};

static struct slot *find_slot(struct slot *slots, size_t mask, const struct link *links,
                              const struct link *link)
{
    size_t at = hash_bytes(0, link, sizeof *link) & mask;
    while (slots[at].row && !links_equal(&links[slots[at].row - 1], link))
        at = (at + 1) & mask;
    return &slots[at];
}

/* Leaves each side the rows that the other has no match for. */
static bool cancel(struct stream *a, struct stream *b)
{
    size_t shared = 0;
    while (shared < MIN(a->count, b->count) && links_equal(&a->links[shared], &b->links[shared]))
        shared++;
    const struct link *links = a->count ? a->links + shared : NULL;
    size_t count = a->count - shared;
    if (count > INT32_MAX)
        return fail(EINVAL, "a chunk has over %d connections", INT32_MAX);
    size_t mask = ((size_t)2 << g_bit_storage(count)) - 1;
    g_autofree struct slot *slots = allocate(mask + 1, sizeof *slots);
    g_autofree uint32_t *places = allocate(count, sizeof *places);
    if (!slots || !places)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = find_slot(slots, mask, links, &links[i]);
        *slot = (struct slot){(uint32_t)i + 1, slot->copies + 1};
        places[i] = (uint32_t)(slot - slots);
    }
    size_t kept = 0;
    for (size_t i = shared; i < b->count; i++) {
        struct slot *slot = find_slot(slots, mask, links, &b->links[i]);
        if (slot->copies)
            slot->copies--;
        else
            b->links[kept++] = b->links[i];
    }
    b->count = kept;
    a->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (slots[places[i]].copies) {
            slots[places[i]].copies--;
            a->links[a->count++] = links[i];
        }
    }
    return true;
}

static int64_t link_field(const struct link *link, size_t column)
{
    const bsb_location *end = column < 3 ? &link->pre : &link->post;
    return column % 3 == 0 ? end->cell : column % 3 == 1 ? end->branch : end->point;
}

static bool precedes(const struct link *a, const struct link *b)
{
    for (size_t k = 0; k < CONNECTION_COLUMNS; k++)
        if (link_field(a, k) != link_field(b, k))
            return link_field(a, k) < link_field(b, k);
    return false;
}

static void retire(struct stream *stream, int64_t end)
{
    size_t kept = 0;
    for (size_t i = 0; i < stream->count; i++) {
        const struct link *link = &stream->links[i];
        if (link->pre.cell >= end && end < INT64_MAX)
            stream->links[kept++] = *link;
        else if (!stream->unmatched++ || precedes(link, &stream->least))
            stream->least = *link;
    }
    stream->count = kept;
}

static void report_unmatched(struct diff *diff, enum side side, const struct stream *stream)
{
    cJSON *difference = difference_only_in(diff, "connections", side);
    cJSON_AddItemToObject(difference, "count", json_integer((int64_t)stream->unmatched));
    cJSON *first = cJSON_AddObjectToObject(difference, "first");
    for (size_t k = 0; k < CONNECTION_COLUMNS; k++)
        cJSON_AddItemToObject(first, connection_columns.columns[k].name,
                              json_integer(link_field(&stream->least, k)));
    diff_report(diff, difference);
}

static bool sweep(struct diff *diff, struct stream streams[SIDES])
{
    g_autofree bsb_location *room = g_new(bsb_location, (size_t)2 * STEP_ROWS);
    for (int64_t end = 0; end < INT64_MAX;) {
        bool more = false;
        EACH_SIDE (side) {
            int64_t reach = 0;
            more |= next_range(&streams[side], &(int64_t){0}, &reach);
            end = MAX(end, reach);
        }
        end = more ? end : INT64_MAX;
        if (!load(&streams[SIDE_A], end, room) || !load(&streams[SIDE_B], end, room) ||
            !cancel(&streams[SIDE_A], &streams[SIDE_B]))
            return false;
        EACH_SIDE (side)
            retire(&streams[side], end);
        diff_progress(diff, streams[SIDE_A].rows_read + streams[SIDE_B].rows_read,
                      streams[SIDE_A].rows + streams[SIDE_B].rows);
    }
    return true;
}

bool diff_connections(struct diff *diff, const char *tag)
{
    __attribute__((cleanup(streams_clear))) struct stream streams[SIDES] = {0};
    AUTO_RESULTS bsb_connectivity_info *infos[SIDES] = {0};
    if (!ASK_BOTH(diff, bsb_connectivity_describe, infos, tag))
        return false;
    EACH_SIDE (side) {
        struct stream *stream = &streams[side];
        *stream = (struct stream){&diff->scopes[side], .selection = {.tag = tag}};
        if (!ASK(stream->scope, bsb_connectivity_count, &stream->selection, &stream->rows) ||
            !ASK(stream->scope, bsb_connectivity_blocks, &stream->selection, &stream->blocks) ||
            !(ASK(stream->scope, bsb_placement_locate, &(bsb_cells){.type = infos[side]->pre},
                  &stream->layout) ||
              failed_with(ENOENT)))
            return false;
    }
    diff_texts(diff, "pre", infos[SIDE_A]->pre, infos[SIDE_B]->pre);
    diff_texts(diff, "post", infos[SIDE_A]->post, infos[SIDE_B]->post);
    diff_counts(diff, "connections", streams[SIDE_A].rows, streams[SIDE_B].rows);
    if (!sweep(diff, streams))
        return false;
    EACH_SIDE (side)
        if (streams[side].unmatched)
            report_unmatched(diff, side, &streams[side]);
    return true;
}
