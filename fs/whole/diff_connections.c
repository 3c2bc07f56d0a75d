/* Two connectivity sets as multisets of rows, with network-wide ids.
 *
 * Both are stored by presynaptic chunk, and chunks are ranges of ids. So a window moves over the
 * presynaptic ids, by at least one chunk of each side. Within it, equal rows cancel in a hash
 * table. What is left has no match, unless it lies past the window's end, in a chunk that reaches
 * further: that waits for the next window.
 *
 * Where cells have other ids in B, its rows get those of A, and its chunks take their turns by the
 * lowest of these. A row of a cell that only one side has is unmatched at once. */
#include "base/hash.h"
#include "format/columns.h"
#include "format/printers/json.h"
#include "view/node.h"
#include "whole/diff.h"

#include <stdlib.h>

enum { STEP_ROWS = 1 << 12 };

struct link {
    bsb_location pre, post;
};

/* The rows of one presynaptic chunk. In the ids of A, none of its cells comes before `first_id`. */
struct span {
    int64_t first_id, cells;
    uint64_t first_row, rows;
};

struct stream {
    struct scope *scope;
    enum side side;
    bsb_connections selection;
    const struct match *pre, *post; /* NULL where cells keep their ids */
    struct span *spans;             /* by first_id */
    size_t span_count, next_span;
    uint64_t rows, rows_read;
    struct link *links;
    size_t count, room;
    uint64_t unmatched;
    struct link least; /* of those, in the side's own ids */
};

static void streams_clear(struct stream (*streams)[SIDES])
{
    EACH_SIDE (side) {
        g_free((*streams)[side].spans);
        g_free((*streams)[side].links);
    }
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

static void count_unmatched(struct stream *stream, const struct link *link)
{
    if (!stream->unmatched++ || precedes(link, &stream->least))
        stream->least = *link;
}

/* Turns an id of `from` into one of `to`. False if the cell has no partner. */
static bool translate_id(const struct match *match, enum side from, enum side to, int64_t *id)
{
    if (!match)
        return true;
    int64_t partner = match_partner(match, from, *id);
    *id = from == to ? *id : partner;
    return partner != NO_PARTNER;
}

static bool translate(const struct stream *stream, enum side from, enum side to, struct link *link)
{
    return translate_id(stream->pre, from, to, &link->pre.cell) &&
           translate_id(stream->post, from, to, &link->post.cell);
}

/* `chunk` is NULL if the type lacks it. */
static struct span span_of(const struct stream *stream, const bsb_chunk_cells *chunk)
{
    if (!chunk)
        return (struct span){0};
    struct span span = {(int64_t)chunk->first_id, .cells = (int64_t)chunk->cells};
    if (!stream->pre)
        return span;
    span.cells = 0;
    for (uint64_t i = 0; i < chunk->cells; i++) {
        int64_t id = (int64_t)(chunk->first_id + i);
        if (translate_id(stream->pre, stream->side, SIDE_A, &id))
            span.first_id = span.cells++ ? MIN(span.first_id, id) : id;
    }
    return span;
}

static int compare_spans(const void *a, const void *b)
{
    int64_t first = ((const struct span *)a)->first_id;
    int64_t second = ((const struct span *)b)->first_id;
    return (first > second) - (first < second);
}

static bool list_spans(struct stream *stream, const char *pre_type)
{
    AUTO_RESULT bsb_blocks *blocks = NULL;
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    if (!ASK(stream->scope, bsb_connectivity_blocks, &stream->selection, &blocks))
        return false;
    if (!ASK(stream->scope, bsb_placement_locate, &(bsb_cells){.type = pre_type}, &layout) &&
        !failed_with(ENOENT))
        return false;
    if (!(stream->spans = allocate(blocks->count, sizeof *stream->spans)))
        return false;
    for (size_t i = 0; i < blocks->count; i++) {
        const bsb_block *block = &blocks->blocks[i];
        if (!i || block->pre != block[-1].pre) {
            struct span *span = &stream->spans[stream->span_count++];
            *span = span_of(stream, layout ? layout_find_chunk(layout, block->pre) : NULL);
            span->first_row = block->first;
        }
        stream->spans[stream->span_count - 1].rows += block->rows;
        stream->rows += block->rows;
    }
    qsort(stream->spans, stream->span_count, sizeof *stream->spans, compare_spans);
    return true;
}

/* NULL after the last. */
static const struct span *next_span(const struct stream *stream)
{
    return stream->next_span < stream->span_count ? &stream->spans[stream->next_span] : NULL;
}

static bool load_span(struct stream *stream, const struct span *span, bsb_location *room)
{
    size_t needed = stream->count + span->rows;
    if (needed > stream->room) {
        struct link *links = g_try_realloc_n(stream->links, needed, sizeof *links);
        if (!links)
            return fail(ENOMEM, "out of memory for %zu connections", needed);
        stream->links = links;
        stream->room = needed;
    }
    for (uint64_t done = 0; done < span->rows; done += STEP_ROWS) {
        size_t step = MIN(span->rows - done, STEP_ROWS);
        if (!ASK(stream->scope, bsb_connectivity_read, &stream->selection, span->first_row + done,
                 step, room, room + step))
            return false;
        for (size_t i = 0; i < step; i++) {
            struct link *link = &stream->links[stream->count];
            *link = (struct link){room[i], room[step + i]};
            if (translate(stream, stream->side, SIDE_A, link))
                stream->count++;
            else
                count_unmatched(stream, &(struct link){room[i], room[step + i]});
        }
    }
    stream->rows_read += span->rows;
    return true;
}

/* Adds the rows of the chunks that begin before `end`. */
static bool load(struct stream *stream, int64_t end, bsb_location *room)
{
    for (const struct span *span; (span = next_span(stream)) && span->first_id < end;
         stream->next_span++)
        if (!load_span(stream, span, room))
            return false;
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

static void retire(struct stream *stream, int64_t end)
{
    size_t kept = 0;
    for (size_t i = 0; i < stream->count; i++) {
        struct link link = stream->links[i];
        if (link.pre.cell >= end && end < INT64_MAX) {
            stream->links[kept++] = link;
        } else {
            translate(stream, SIDE_A, stream->side, &link);
            count_unmatched(stream, &link);
        }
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
            const struct span *span = next_span(&streams[side]);
            more |= span != NULL;
            if (span)
                end = MAX(end, span->first_id + MAX(span->cells, 1));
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

/* The match of one end of the set, if that gives cells other ids. */
static const struct match *renumbering(const struct diff *diff, const char *in_a, const char *in_b)
{
    const struct match *match = same(in_a, in_b) ? diff_find_match(diff, in_a) : NULL;
    return match && match->partners[SIDE_A] ? match : NULL;
}

bool diff_connections(struct diff *diff, const char *tag)
{
    __attribute__((cleanup(streams_clear))) struct stream streams[SIDES] = {0};
    AUTO_RESULTS bsb_connectivity_info *infos[SIDES] = {0};
    if (!ASK_BOTH(diff, bsb_connectivity_describe, infos, tag))
        return false;
    EACH_SIDE (side) {
        streams[side] =
            (struct stream){&diff->scopes[side], side, .selection = {.tag = tag},
                            .pre = renumbering(diff, infos[SIDE_A]->pre, infos[SIDE_B]->pre),
                            .post = renumbering(diff, infos[SIDE_A]->post, infos[SIDE_B]->post)};
        if (!list_spans(&streams[side], infos[side]->pre))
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
