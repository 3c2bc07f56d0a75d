/* A small commit writes the counters of all chunks. So all that has not changed is copied in runs.
 */
#include "resource/common/counters.h"

#include "base/json.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/patch.h"
#include "resource/common/chunk.h"

#include <stdio.h>
#include <stdlib.h>

#define NO_CHUNK UINT64_MAX

/* One member of the JSON object. */
struct tally {
    bsb_chunk chunk;     /* or NO_CHUNK for another key, which is kept */
    uint32_t start, end; /* of the key and the value in the stored text; 0 for a new one */
    int64_t counts[COUNT_KINDS];
    bool unreadable, changed, removed;
};

struct counters {
    const char *path;
    enum counters_level level;
    struct stored_text stored;
    struct tally *tallies;
    size_t count;
    uint32_t *slots; /* a hash table of the tallies' numbers, from 1 */
    unsigned slot_bits;
    bool changed;
};

enum { KEY_SIZE = 24, MIN_SLOT_BITS = 4, ROOM_TO_GROW = 1024 };

/* ---- The table ---- */

static uint32_t *slot_of(const struct counters *counters, bsb_chunk chunk)
{
    size_t mask = ((size_t)1 << counters->slot_bits) - 1;
    size_t at = chunk * 0x9e3779b97f4a7c15 >> (64 - counters->slot_bits);
    while (counters->slots[at] && counters->tallies[counters->slots[at] - 1].chunk != chunk)
        at = (at + 1) & mask;
    return &counters->slots[at];
}

/* Of two members with one key, the last counts. */
static void enter(struct counters *counters, size_t number)
{
    if (counters->tallies[number].chunk == NO_CHUNK)
        return;
    uint32_t *slot = slot_of(counters, counters->tallies[number].chunk);
    if (*slot)
        counters->tallies[*slot - 1].removed = true;
    *slot = (uint32_t)number + 1;
}

static bool index_tallies(struct counters *counters)
{
    pool_free(counters->slots);
    for (counters->slot_bits = MIN_SLOT_BITS; counters->count >> (counters->slot_bits - 1);)
        counters->slot_bits++;
    counters->slots = pool_array(counters, (size_t)1 << counters->slot_bits, sizeof(uint32_t));
    for (size_t i = 0; counters->slots && i < counters->count; i++)
        enter(counters, i);
    return counters->slots != NULL;
}

static struct tally *add_tally(struct counters *counters, bsb_chunk chunk)
{
    if (!pool_reserve(counters, &counters->tallies, counters->count + 1, sizeof(struct tally)))
        return NULL;
    counters->tallies[counters->count] = (struct tally){.chunk = chunk};
    return &counters->tallies[counters->count++];
}

static struct tally *find(const struct counters *counters, bsb_chunk chunk)
{
    uint32_t number = *slot_of(counters, chunk);
    return number && !counters->tallies[number - 1].removed ? &counters->tallies[number - 1] : NULL;
}

static struct tally *require(struct counters *counters, bsb_chunk chunk)
{
    struct tally *tally = find(counters, chunk);
    if (tally || !(tally = add_tally(counters, chunk)))
        return tally;
    if (counters->count >> (counters->slot_bits - 1))
        return index_tallies(counters) ? tally : NULL;
    enter(counters, counters->count - 1);
    return tally;
}

struct counters *counters_new(void *owner, const char *path, enum counters_level level)
{
    struct counters *counters = pool_new(owner, struct counters);
    if (counters)
        *counters = (struct counters){path, level, .changed = true};
    return counters && index_tallies(counters) ? counters : NULL;
}

/* ---- Reading the text ---- */

static struct json connections_of(const struct counters *counters, struct json value)
{
    return counters->level == COUNTERS_NETWORK ? json_member(value, "connections") : value;
}

static bool parse_count(struct json value, int64_t *count)
{
    return !value.start || (json_integer(value, count) && *count > INT64_MIN / 2);
}

static bool parse_counts(const struct counters *counters, struct json value, int64_t *counts)
{
    if (counters->level == COUNTERS_PLACEMENT)
        return parse_count(value, &counts[COUNT_CELLS]);
    struct json connections = connections_of(counters, value);
    return json_is(value, '{') && (!connections.start || json_is(connections, '{')) &&
           parse_count(json_member(value, "placed"), &counts[COUNT_CELLS]) &&
           parse_count(json_member(connections, "inc"), &counts[COUNT_INC]) &&
           parse_count(json_member(connections, "out"), &counts[COUNT_OUT]);
}

static bool parse_json(struct counters *counters)
{
    POOL_AUTO char *what = pool_format(NULL, "attribute chunks of %s", counters->path);
    struct json json;
    if (!what || !json_parse_object(counters->stored.text, what, BSB_ECORRUPT, &json))
        return false;
    for (struct json_item item = {0}; json_next(json, &item);) {
        bsb_chunk chunk;
        bool named = chunk_parse(item.key.start + 1, (size_t)json_length(item.key) - 2, &chunk);
        struct tally *tally = add_tally(counters, named ? chunk : NO_CHUNK);
        if (!tally)
            return false;
        tally->start = (uint32_t)(item.key.start - counters->stored.text);
        tally->end = (uint32_t)(item.value.end - counters->stored.text);
        tally->unreadable = !parse_counts(counters, item.value, tally->counts);
    }
    return true;
}

struct counters *counters_load(void *owner, struct h5 *h5, const char *path,
                               enum counters_level level)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    struct counters *counters = scratch ? counters_new(scratch, path, level) : NULL;
    HID_AUTO hid_t group = counters ? group_open(h5_file(h5), path) : H5I_INVALID_HID;
    if (group < 0 || !patchable_text(counters, h5, group, "chunks", &counters->stored) ||
        (counters->stored.text && !(parse_json(counters) && index_tallies(counters))))
        return NULL;
    counters->changed = false;
    return pool_move(owner, counters);
}

/* ---- Counts ---- */

static bool check_readable(const struct counters *counters, const struct tally *tally)
{
    return !tally->unreadable ||
           fail(BSB_ECORRUPT, "attribute chunks of %s has no count for chunk \"" CHUNK_FORMAT "\"",
                counters->path, tally->chunk);
}

static bool is_counted(const struct tally *tally)
{
    return !tally->removed && tally->chunk != NO_CHUNK;
}

bool counters_get(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t *value)
{
    const struct tally *tally = find(counters, chunk);
    *value = tally ? tally->counts[kind] : 0;
    return !tally || check_readable(counters, tally);
}

bool counters_set(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t value)
{
    struct tally *tally = require(counters, chunk);
    if (!tally || !check_readable(counters, tally))
        return false;
    tally->counts[kind] = value;
    return counters->changed = tally->changed = true;
}

bool counters_add(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t change)
{
    int64_t value;
    if (!counters_get(counters, chunk, kind, &value))
        return false;
    if (__builtin_add_overflow(value, change, &value))
        return fail(BSB_ECORRUPT, "a counter of %s overflows", counters->path);
    return counters_set(counters, chunk, kind, value < 0 ? 0 : value);
}

void counters_remove(struct counters *counters, bsb_chunk chunk)
{
    struct tally *tally = find(counters, chunk);
    if (tally)
        tally->removed = true;
    counters->changed = true;
}

bsb_chunk_stats *counters_list(void *owner, struct counters *counters)
{
    bsb_chunk_stats *stats = pool_new(owner, bsb_chunk_stats);
    bsb_chunk_stat *rows = stats ? pool_raw(stats, counters->count, sizeof *rows) : NULL;
    if (!rows)
        return NULL;
    for (size_t i = 0; i < counters->count; i++) {
        const struct tally *tally = &counters->tallies[i];
        if (!is_counted(tally))
            continue;
        if (!check_readable(counters, tally))
            return NULL;
        const int64_t *counts = tally->counts;
        rows[stats->count++] = (bsb_chunk_stat){tally->chunk, counts[COUNT_CELLS],
                                                counts[COUNT_INC], counts[COUNT_OUT]};
    }
    qsort(rows, stats->count, sizeof *rows, compare_u64);
    stats->chunks = rows;
    return stats;
}

/* ---- Writing the text ---- */

static const char *with_count(void *owner, struct json object, const char *name, int64_t count)
{
    char digits[KEY_SIZE];
    snprintf(digits, sizeof digits, "%" PRId64, count);
    return json_with(owner, object, name, digits);
}

static const char *format_counts(void *owner, const struct counters *counters,
                                 const struct tally *tally)
{
    const int64_t *counts = tally->counts;
    if (counters->level == COUNTERS_PLACEMENT)
        return pool_format(owner, "%" PRId64, counts[COUNT_CELLS]);
    struct json stored = {0};
    if (tally->start)
        stored = (struct json){strchr(counters->stored.text + tally->start, '{'),
                               counters->stored.text + tally->end};
    const char *inc = with_count(owner, connections_of(counters, stored), "inc", counts[COUNT_INC]);
    const char *both = inc ? with_count(owner, json_of(inc), "out", counts[COUNT_OUT]) : NULL;
    if (counters->level == COUNTERS_CONNECTIVITY || !both)
        return both;
    const char *placed = with_count(owner, stored, "placed", counts[COUNT_CELLS]);
    return placed ? json_with(owner, json_of(placed), "connections", both) : NULL;
}

static void append_changed(struct text *text, const struct counters *counters,
                           const struct tally *tally)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    const char *value = scratch ? format_counts(scratch, counters, tally) : NULL;
    text->failed |= !value;
    if (value)
        text_format(text, "\"" CHUNK_FORMAT "\": %s", tally->chunk, value);
}

/* Gives the new text after its first `*kept` bytes, which stay. The tallies then refer to it. */
static char *format_tail(struct counters *counters, size_t *kept)
{
    struct tally *end = counters->tallies + counters->count;
    struct tally *tally = counters->tallies;
    while (tally < end && !tally->changed && !tally->removed)
        tally++;
    *kept = tally > counters->tallies ? tally[-1].end : 0;
    struct text text = {0};
    if (!pool_reserve(NULL, &text.bytes, counters->stored.used - *kept + ROOM_TO_GROW, 1))
        return NULL;
    text_append(&text, "{", *kept ? 0 : 1);
    for (; tally < end; tally++) {
        if (tally->removed)
            continue;
        text_append(&text, ", ", *kept + text.length > 1 ? 2 : 0);
        uint32_t start = (uint32_t)(*kept + text.length);
        if (tally->changed) {
            append_changed(&text, counters, tally);
            tally->start = start;
            tally->end = (uint32_t)(*kept + text.length);
            tally->changed = false;
            continue;
        }
        struct tally *first = tally;
        while (tally + 1 < end && !tally[1].changed && !tally[1].removed)
            tally++;
        text_append(&text, counters->stored.text + first->start, tally->end - first->start);
        for (uint32_t shift = start - first->start; shift && first <= tally; first++) {
            first->start += shift;
            first->end += shift;
        }
    }
    text_append(&text, "}", 1);
    return text_finish(&text);
}

static bool store_length(const struct counters *counters, hid_t group)
{
    enum count kind = counters->level == COUNTERS_PLACEMENT ? COUNT_CELLS : COUNT_OUT;
    uint64_t length = 0;
    for (size_t i = 0; i < counters->count; i++) {
        const struct tally *tally = &counters->tallies[i];
        if (is_counted(tally) && !check_readable(counters, tally))
            return false;
        length += is_counted(tally) ? (uint64_t)tally->counts[kind] : 0;
    }
    return attribute_set_integer(group, "len", (int64_t)length);
}

bool counters_store(struct counters **kept, struct h5 *h5, hid_t group)
{
    struct counters *counters = *kept;
    bool of_set = counters->level != COUNTERS_NETWORK;
    if (of_set && !attribute_raise(group, "revision"))
        return false;
    if (!counters->changed)
        return true;
    size_t head;
    POOL_AUTO char *tail = format_tail(counters, &head);
    if (!tail || !patch_tail(h5, group, "chunks", &counters->stored, head, tail) ||
        (of_set && !store_length(counters, group)))
        return false;
    counters->changed = false;
    if (!counters->stored.text) {
        pool_free(counters);
        *kept = NULL;
    }
    return true;
}
