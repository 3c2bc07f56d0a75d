#include "resource/common/counters.h"

#include "base/json.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/patch.h"
#include "resource/common/chunk.h"

#include <stdio.h>
#include <stdlib.h>

/* One member of the JSON object, under its key as stored, quotes and all. */
struct tally {
    struct json stored;
    int64_t counts[COUNT_KINDS];
    bool parsed, changed;
};

struct counters {
    const char *path;
    enum counters_level level;
    struct map *tallies;
    bool changed;
};

enum { KEY_SIZE = 24 };

struct counters *counters_new(void *owner, const char *path, enum counters_level level)
{
    struct counters *counters = pool_new(owner, struct counters);
    if (counters)
        *counters = (struct counters){path, level, map_new(counters, sizeof(struct tally)), true};
    return counters && counters->tallies ? counters : NULL;
}

struct counters *counters_load(void *owner, hid_t file, const char *path, enum counters_level level)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    struct counters *counters = scratch ? counters_new(scratch, path, level) : NULL;
    const char *what = pool_format(scratch, "attribute chunks of %s", path);
    HID_AUTO hid_t group = counters && what ? group_open(file, path) : H5I_INVALID_HID;
    const char *text;
    struct json json;
    if (group < 0 || !attribute_text(counters, group, "chunks", &text) ||
        !json_parse_object(text ? text : "{}", what, BSB_ECORRUPT, &json))
        return NULL;
    for (struct json_item item = {0}; json_next(json, &item);) {
        struct tally *tally =
            map_require(counters->tallies, item.key.start, (size_t)json_length(item.key));
        if (!tally)
            return NULL;
        tally->stored = item.value;
    }
    counters->changed = false;
    return pool_move(owner, counters);
}

static struct json connections_of(const struct counters *counters, const struct tally *tally)
{
    return counters->level == COUNTERS_NETWORK ? json_member(tally->stored, "connections")
                                               : tally->stored;
}

static bool parse_count(struct json value, int64_t *count)
{
    return !value.start || (json_integer(value, count) && *count > INT64_MIN / 2);
}

static bool parse(const struct counters *counters, struct tally *tally)
{
    if (tally->parsed || !tally->stored.start)
        return tally->parsed = true;
    int64_t *counts = tally->counts;
    struct json connections = connections_of(counters, tally);
    if (counters->level == COUNTERS_PLACEMENT)
        tally->parsed = parse_count(tally->stored, &counts[COUNT_CELLS]);
    else
        tally->parsed = json_is(tally->stored, '{') &&
                        (!connections.start || json_is(connections, '{')) &&
                        parse_count(json_member(tally->stored, "placed"), &counts[COUNT_CELLS]) &&
                        parse_count(json_member(connections, "inc"), &counts[COUNT_INC]) &&
                        parse_count(json_member(connections, "out"), &counts[COUNT_OUT]);
    return tally->parsed || fail(BSB_ECORRUPT, "attribute chunks of %s has no count for chunk %s",
                                 counters->path, map_key(counters->tallies, tally));
}

static const char *key_of(bsb_chunk chunk, char key[KEY_SIZE])
{
    snprintf(key, KEY_SIZE, "\"" CHUNK_FORMAT "\"", chunk);
    return key;
}

static bool chunk_of(const struct counters *counters, const struct tally *tally, bsb_chunk *chunk)
{
    const char *key = map_key(counters->tallies, tally);
    return chunk_parse(key + 1, strlen(key) - 2, chunk);
}

bool counters_get(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t *value)
{
    struct tally *tally = map_find_text(counters->tallies, key_of(chunk, (char[KEY_SIZE]){0}));
    if (tally && !parse(counters, tally))
        return false;
    *value = tally ? tally->counts[kind] : 0;
    return true;
}

bool counters_set(struct counters *counters, bsb_chunk chunk, enum count kind, int64_t value)
{
    struct tally *tally = map_require_text(counters->tallies, key_of(chunk, (char[KEY_SIZE]){0}));
    if (!tally || !parse(counters, tally))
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
    map_remove(counters->tallies,
               map_find_text(counters->tallies, key_of(chunk, (char[KEY_SIZE]){0})));
    counters->changed = true;
}

bsb_chunk_stats *counters_list(void *owner, struct counters *counters)
{
    bsb_chunk_stats *stats = pool_new(owner, bsb_chunk_stats);
    bsb_chunk_stat *rows =
        stats ? pool_raw(stats, map_count(counters->tallies), sizeof *rows) : NULL;
    if (!rows)
        return NULL;
    map_each (struct tally, tally, counters->tallies) {
        bsb_chunk chunk;
        if (!chunk_of(counters, tally, &chunk))
            continue;
        if (!parse(counters, tally))
            return NULL;
        const int64_t *counts = tally->counts;
        rows[stats->count++] =
            (bsb_chunk_stat){chunk, counts[COUNT_CELLS], counts[COUNT_INC], counts[COUNT_OUT]};
    }
    qsort(rows, stats->count, sizeof *rows, compare_u64);
    stats->chunks = rows;
    return stats;
}

static const char *with_count(void *owner, struct json object, const char *name, int64_t count)
{
    char digits[KEY_SIZE];
    snprintf(digits, sizeof digits, "%" PRId64, count);
    return json_with(owner, object, name, digits);
}

static const char *format_tally(void *owner, const struct counters *counters,
                                const struct tally *tally)
{
    const int64_t *counts = tally->counts;
    if (counters->level == COUNTERS_PLACEMENT)
        return pool_format(owner, "%" PRId64, counts[COUNT_CELLS]);
    const char *inc = with_count(owner, connections_of(counters, tally), "inc", counts[COUNT_INC]);
    const char *both = inc ? with_count(owner, json_of(inc), "out", counts[COUNT_OUT]) : NULL;
    if (counters->level == COUNTERS_CONNECTIVITY || !both)
        return both;
    const char *placed = with_count(owner, tally->stored, "placed", counts[COUNT_CELLS]);
    return placed ? json_with(owner, json_of(placed), "connections", both) : NULL;
}

static char *format_counters(const struct counters *counters)
{
    struct text text = {0};
    text_append(&text, "{", 1);
    map_each (struct tally, tally, counters->tallies) {
        POOL_AUTO void *scratch = tally->changed ? pool_raw(NULL, 0, 1) : NULL;
        struct json value = !tally->changed ? tally->stored
                            : scratch       ? json_of(format_tally(scratch, counters, tally))
                                            : (struct json){0};
        const char *key = map_key(counters->tallies, tally);
        text.failed |= !value.start;
        text_append(&text, ", ", text.length > 1 ? 2 : 0);
        text_append(&text, key, strlen(key));
        text_append(&text, ": ", 2);
        text_append(&text, value.start, (size_t)json_length(value));
    }
    text_append(&text, "}", 1);
    return text_finish(&text);
}

bool attribute_raise(hid_t object, const char *name)
{
    int64_t value = INT64_MAX;
    return attribute_integer(object, name, &value) &&
           (value == INT64_MAX || attribute_set_integer(object, name, value + 1));
}

static bool store_length(struct counters *counters, hid_t group)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    const bsb_chunk_stats *stats = scratch ? counters_list(scratch, counters) : NULL;
    uint64_t length = 0;
    for (size_t i = 0; stats && i < stats->count; i++)
        length += (uint64_t)(counters->level == COUNTERS_PLACEMENT ? stats->chunks[i].placed
                                                                   : stats->chunks[i].out);
    return stats && attribute_set_integer(group, "len", (int64_t)length);
}

bool counters_store(struct counters *counters, struct h5 *h5, hid_t group)
{
    bool of_set = counters->level != COUNTERS_NETWORK;
    if (of_set && !attribute_raise(group, "revision"))
        return false;
    if (!counters->changed)
        return true;
    POOL_AUTO char *json = format_counters(counters);
    return json && patch_attribute(h5, group, "chunks", json) &&
           (!of_set || store_length(counters, group));
}
