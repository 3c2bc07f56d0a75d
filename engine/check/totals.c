/* Counters against rows: a set's `chunks` and `len`, and the root's `chunks`. */
#include "check/checker.h"

#include "base/util.h"
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/connectivity/connectivity.h"
#include "resource/placement/placement.h"

#include <stdlib.h>

struct tally {
    bsb_chunk chunk;
    int64_t rows[COUNT_KINDS];
};

static const char *const nouns[] = {[COUNT_CELLS] = "cells",
                                    [COUNT_INC] = "incoming connections",
                                    [COUNT_OUT] = "outgoing connections"};

static bool counts(enum counters_level level, enum count kind)
{
    return level == COUNTERS_NETWORK || (level == COUNTERS_PLACEMENT) == (kind == COUNT_CELLS);
}

bool tallies_start(struct check *check, struct tallies *tallies, enum counters_level level)
{
    for (enum count kind = 0; kind < COUNT_KINDS; kind++) {
        tallies->known[kind] = counts(level, kind);
        tallies->trusted[kind] = level != COUNTERS_NETWORK || !check->distrusted[kind];
    }
    return (tallies->chunks = map_new(check->pool, sizeof(struct tally))) != NULL;
}

void tallies_distrust(struct check *check, struct tallies *tallies, enum count kind)
{
    tallies->trusted[kind] = false;
    check->distrusted[kind] = true;
}

bool tallies_add(struct tallies *tallies, bsb_chunk chunk, enum count kind, uint64_t rows)
{
    struct tally *tally = map_require(tallies->chunks, &chunk, sizeof chunk);
    if (tally) {
        tally->chunk = chunk;
        tally->rows[kind] += (int64_t)rows;
    }
    return tally != NULL;
}

static bool is_certain(const struct tallies *tallies, enum counters_level level)
{
    for (enum count kind = 0; kind < COUNT_KINDS; kind++)
        if (counts(level, kind) && !(tallies->known[kind] && tallies->trusted[kind]))
            return false;
    return true;
}

bool check_change_set(struct check *check, hid_t group)
{
    return group >= 0 && change_begin(&check->call) && attribute_raise(group, "revision");
}

static bool store(struct check *check, struct counters *counters)
{
    HID_AUTO hid_t group = group_open(h5_file(check->call.h5), check->path);
    return group >= 0 && change_begin(&check->call) &&
           counters_store(&counters, check->call.h5, group);
}

static bool rebuild(struct check *check, const struct tallies *tallies, enum counters_level level)
{
    struct counters *counters = counters_new(check->pool, check->path, level);
    map_each (const struct tally, tally, tallies->chunks)
        for (enum count kind = 0; kind < COUNT_KINDS; kind++)
            if (!counters || !counters_set(counters, tally->chunk, kind, tally->rows[kind]))
                return false;
    return counters && store(check, counters);
}

static bool compare_chunk(struct check *check, const struct tallies *tallies,
                          struct counters *counters, const struct tally *tally, bool *changed)
{
    for (enum count kind = 0; kind < COUNT_KINDS; kind++) {
        int64_t stored;
        bool repairs;
        if (!counters_get(counters, tally->chunk, kind, &stored))
            return false;
        if (!tallies->known[kind] || stored == tally->rows[kind])
            continue;
        if (!check_find(check, check_repair(check, tallies->trusted[kind], &repairs), "counter",
                        say(check, "%s@chunks", check->path),
                        say(check, "%" PRId64 " %s in chunk " CHUNK_FORMAT, tally->rows[kind],
                            nouns[kind], tally->chunk),
                        say(check, "%" PRId64, stored)) ||
            (repairs && !counters_set(counters, tally->chunk, kind, tally->rows[kind])))
            return false;
        *changed |= repairs;
    }
    return true;
}

/* Over the chunks that have rows or a counter, in their order. */
static bool compare_chunks(struct check *check, const struct tallies *tallies,
                           enum counters_level level, struct counters *counters,
                           const bsb_chunk_stats *listed)
{
    struct tally *all =
        pool_raw(check->pool, map_count(tallies->chunks) + listed->count, sizeof *all);
    size_t count = 0;
    bool changed = false;
    if (!all)
        return false;
    map_each (const struct tally, tally, tallies->chunks)
        all[count++] = *tally;
    for (size_t i = 0; i < listed->count; i++)
        if (!map_find(tallies->chunks, &listed->chunks[i].chunk, sizeof(bsb_chunk)))
            all[count++] = (struct tally){.chunk = listed->chunks[i].chunk};
    qsort(all, count, sizeof *all, compare_u64);
    for (size_t i = 0; i < count; i++) {
        bool repaired = false;
        if (!compare_chunk(check, tallies, counters, &all[i], &repaired))
            return false;
        /* BSB takes the chunks that a placement set's counter lists for the ones that it has. */
        if (repaired && level == COUNTERS_PLACEMENT &&
            !map_find(tallies->chunks, &all[i].chunk, sizeof(bsb_chunk)))
            counters_remove(counters, all[i].chunk);
        changed |= repaired;
    }
    return !changed || store(check, counters);
}

static bool compare_length(struct check *check, const struct tallies *tallies, enum count kind)
{
    int64_t rows = 0;
    int64_t stored = 0;
    bool repairs;
    map_each (const struct tally, tally, tallies->chunks)
        rows += tally->rows[kind];
    HID_AUTO hid_t group = group_open(h5_file(check->call.h5), check->path);
    if (group < 0)
        return false;
    bool readable = attribute_integer(group, "len", &stored);
    if (!tallies->known[kind] || (readable && stored == rows))
        return true;
    return check_find(
               check, check_repair(check, tallies->trusted[kind], &repairs), "counter",
               say(check, "%s@len", check->path),
               say(check, "%" PRId64 " %s", rows, kind == COUNT_CELLS ? "cells" : "connections"),
               readable ? say(check, "%" PRId64, stored) : "no number") &&
           (!repairs ||
            (check_change_set(check, group) && attribute_set_integer(group, "len", rows)));
}

bool tallies_compare(struct check *check, const struct tallies *tallies, enum counters_level level)
{
    if (check->flaws)
        return true;
    if (level != COUNTERS_NETWORK &&
        !compare_length(check, tallies, level == COUNTERS_PLACEMENT ? COUNT_CELLS : COUNT_OUT))
        return false;
    struct counters *counters = counters_load(check->pool, check->call.h5, check->path, level);
    const bsb_chunk_stats *listed = counters ? counters_list(check->pool, counters) : NULL;
    if (listed)
        return compare_chunks(check, tallies, level, counters, listed);
    bool repairs;
    return check_is_damage(check) &&
           check_find(check, check_repair(check, is_certain(tallies, level), &repairs), "counter",
                      say(check, "%s@chunks", check->path), "JSON with the counts of each chunk",
                      error_current()->message) &&
           (!repairs || rebuild(check, tallies, level));
}

/* ---- The root. It counts for itself, so that it sees all sets in one state. ---- */

static bool add_cells(struct check *check, struct tallies *tallies, const char *type)
{
    bsb_chunks order;
    const char *path = member_path(&check->call, &placement_sets, type);
    if (!path || !chunks_list(check->pool, h5_file(check->call.h5), path, &order))
        return false;
    for (size_t i = 0; i < order.count; i++) {
        struct placement *set = placement_get(&check->call, type);
        struct placed_chunk *chunk;
        if (!set || !placement_chunk(&check->call, set, order.ids[i], &chunk) ||
            (chunk && !tallies_add(tallies, chunk->id, COUNT_CELLS, chunk->cells)) ||
            !check_tick(check, 0))
            return false;
    }
    return true;
}

static bool add_connections(struct check *check, struct tallies *tallies, const char *tag)
{
    for (bsb_direction direction = BSB_OUT; direction <= BSB_INC; direction++) {
        bsb_chunks locals;
        const char *side = pool_format(check->pool, "%s/%s/%s", connectivity_sets.path, tag,
                                       direction_names[direction]);
        if (!side || !connectivity_get(&check->call, tag) ||
            !chunks_list(check->pool, h5_file(check->call.h5), side, &locals))
            return false;
        for (size_t i = 0; i < locals.count; i++) {
            const char *path = say(check, "%s/" CHUNK_FORMAT "/local_locs", side, locals.ids[i]);
            const struct table *table = path ? table_open(check->call.h5, path) : NULL;
            if (!table || !tallies_add(tallies, locals.ids[i], count_of(direction), table->rows) ||
                !check_tick(check, 0))
                return false;
        }
    }
    return true;
}

static bool add_sets(struct check *check, struct tallies *tallies,
                     const struct collection *collection,
                     bool add(struct check *check, struct tallies *tallies, const char *name))
{
    bsb_names names;
    if (!link_exists(h5_file(check->call.h5), collection->path))
        return fail(BSB_ENOENT, "there is no %s", collection->path);
    bool ok = collection_list(check->pool, h5_file(check->call.h5), collection, &names);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = add(check, tallies, names.names[i]) && check_tick(check, 0);
    return ok;
}

/* The tasks of the sets have reported any damage that gets in the way here. */
static bool check_totals(struct check *check)
{
    struct tallies tallies;
    if (!tallies_start(check, &tallies, COUNTERS_NETWORK))
        return false;
    bool *known = tallies.known;
    known[COUNT_CELLS] = add_sets(check, &tallies, &placement_sets, add_cells);
    if (!known[COUNT_CELLS] && !check_is_damage(check))
        return false;
    known[COUNT_INC] = known[COUNT_OUT] =
        add_sets(check, &tallies, &connectivity_sets, add_connections);
    return (known[COUNT_INC] || check_is_damage(check)) &&
           tallies_compare(check, &tallies, COUNTERS_NETWORK);
}

const struct task totals_task = {check_totals, .restarts = true};
