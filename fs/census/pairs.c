/* The distinct pairs of a set, in order. Those of a chunk are worked out when one is read. */
#include "census/degrees.h"

#include "view/memo.h"

enum { FEW_IDS = 32, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

struct question {
    const struct degrees *degrees;
    size_t chunk;
};

static void sort_few(uint32_t *ids, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint32_t id = ids[i];
        size_t at = i;
        for (; at && ids[at - 1] > id; at--)
            ids[at] = ids[at - 1];
        ids[at] = id;
    }
}

/* By digits, which is several times as fast as qsort. Returns whichever array ends up sorted. */
static const uint32_t *sort_ids(uint32_t *ids, uint32_t *spare, size_t count, uint64_t limit)
{
    if (count <= FEW_IDS) {
        sort_few(ids, count);
        return ids;
    }
    for (unsigned shift = 0; (limit - 1) >> shift; shift += DIGIT_BITS) {
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(ids[i] >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[(ids[i] >> shift) % DIGITS]++] = ids[i];
        uint32_t *sorted = spare;
        spare = ids;
        ids = sorted;
    }
    return ids;
}

static bool fail_changed(void)
{
    return fail(ESTALE, "it has changed since it was opened");
}

/* The value is the columns, one after the other. */
static bool list_pairs(struct scope *scope, const void *asked, struct memo *memo)
{
    const struct question *question = asked;
    const struct wiring *wiring = &question->degrees->wiring;
    const bsb_chunk_cells *chunk = &wiring->layout->chunks[question->chunk];
    const uint64_t *first_pair = &question->degrees->first_pairs[question->chunk];
    size_t pairs = first_pair[1] - first_pair[0];
    g_auto(Fan) fan = {0};
    if (!fan_read(scope, NULL, wiring, question->chunk, BSB_OUT, &fan))
        return false;
    if (!fan.rows || fan.stray)
        return fail_changed();
    memo->bytes = pairs * PAIR_COLUMNS * sizeof(uint32_t);
    uint32_t *columns = memo->value = allocate(pairs, PAIR_COLUMNS * sizeof(uint32_t));
    g_autofree uint32_t *spare = allocate(fan.rows, sizeof *spare);
    if (!columns || !spare)
        return false;
    size_t listed = 0;
    for (uint64_t cell = 0; cell < chunk->cells; cell++) {
        size_t count = fan.starts[cell + 1] - fan.starts[cell];
        const uint32_t *ids =
            sort_ids(fan.partners + fan.starts[cell], spare, count, wiring->cells[POST]);
        for (size_t first = 0, end = 0; first < count; first = end, listed++) {
            while (end < count && ids[end] == ids[first])
                end++;
            if (listed == pairs)
                return fail_changed();
            columns[PAIR_PRE * pairs + listed] = (uint32_t)(chunk->first_id + cell);
            columns[PAIR_POST * pairs + listed] = ids[first];
            columns[PAIR_SYNAPSES * pairs + listed] = (uint32_t)(end - first);
        }
    }
    return listed == pairs || fail_changed();
}

static size_t chunk_of_pair(const struct degrees *degrees, uint64_t pair)
{
    size_t chunk = 0;
    for (size_t count = wiring_chunks(&degrees->wiring), half; count > 1; count -= half) {
        half = count / 2;
        chunk += degrees->first_pairs[chunk + half] <= pair ? half : 0;
    }
    return chunk;
}

bool pairs_read(struct scope *scope, const struct degrees *degrees, size_t column, uint64_t first,
                size_t count, int64_t *values)
{
    for (uint64_t end = first + count; first < end;) {
        struct question question = {degrees, chunk_of_pair(degrees, first)};
        const uint64_t *first_pair = &degrees->first_pairs[question.chunk];
        g_autoptr(Memo) memo =
            memo_get(scope, list_pairs, &question, "sorted pairs %zu %" G_GUINT64_FORMAT " %s",
                     question.chunk, first_pair[1] - first_pair[0], degrees->wiring.tag);
        if (!memo)
            return false;
        const uint32_t *listed = (uint32_t *)memo->value + column * (first_pair[1] - first_pair[0]);
        for (; first < MIN(end, first_pair[1]); first++)
            *values++ = listed[first - first_pair[0]];
    }
    return true;
}
