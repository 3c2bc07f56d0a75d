/* One connectivity set: its pointers, its two copies of every connection, and its counters.
 *
 * Each row is read once. A block of `out` leaves a digest, which the same block of `inc` must
 * match. A copy is compared with the cells at its local end, so between them both ends are. */
#include "check/targets.h"

#include "base/hash.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "resource/common/members.h"
#include "resource/connectivity/connectivity.h"

#include <stdlib.h>

enum { STEP_ROWS = 1 << 14, MAX_MISMATCHES = 100 };

/* The rows between two chunks. Their hashes are added, so that their order plays no part. */
struct digest {
    bsb_chunk chunks[2]; /* by end */
    uint64_t rows, sum;
};

struct survey {
    struct check *check;
    const char *types[2];
    struct tallies tallies;
    struct targets *targets;
    bsb_location *ends[2];
    struct map *unread[2];  /* damaged local chunks, by end */
    struct digest *digests; /* of `out`; a block that `inc` has too is left with no rows */
    size_t digest_count;
    uint64_t mismatches;
    bool damaged;
};

static int compare_digests(const void *a, const void *b)
{
    const bsb_chunk *left = ((const struct digest *)a)->chunks;
    const bsb_chunk *right = ((const struct digest *)b)->chunks;
    return left[0] != right[0] ? ORDER(left[0], right[0]) : ORDER(left[1], right[1]);
}

static bool report_mismatch(struct survey *survey, const bsb_chunk pair[2], uint64_t out_rows,
                            uint64_t inc_rows)
{
    struct check *check = survey->check;
    if (map_find(survey->unread[END_PRE], &pair[END_PRE], sizeof *pair) ||
        map_find(survey->unread[END_POST], &pair[END_POST], sizeof *pair) ||
        ++survey->mismatches > MAX_MISMATCHES)
        return true;
    return check_fault(
        check, "mirror", say(check, "%s/inc/" CHUNK_FORMAT, check->path, pair[END_POST]),
        say(check, "the %" PRIu64 " connections that out/" CHUNK_FORMAT " has to this chunk",
            out_rows, pair[END_PRE]),
        out_rows == inc_rows ? "as many, but not the same" : say(check, "%" PRIu64, inc_rows));
}

static bool take_digest(struct survey *survey, bsb_direction direction, const struct digest *digest)
{
    if (direction == BSB_OUT) {
        if (!pool_reserve(survey->check->pool, &survey->digests, survey->digest_count + 1,
                          sizeof *digest))
            return false;
        survey->digests[survey->digest_count++] = *digest;
        return true;
    }
    struct digest none = {0};
    struct digest *out =
        bsearch(digest, survey->digests, survey->digest_count, sizeof *digest, compare_digests);
    out = out ? out : &none;
    bool ok = (out->rows == digest->rows && out->sum == digest->sum) ||
              report_mismatch(survey, digest->chunks, out->rows, digest->rows);
    out->rows = 0;
    return ok;
}

/* A local chunk, apart from the catalog. */
struct local {
    bsb_direction direction;
    const char *path, *tables[2];
    uint64_t first_row, rows;
    size_t block_count;
    struct digest *blocks; /* NULL unless the two copies are compared */
};

static struct table *open_end(struct check *check, const struct local *local, enum end end)
{
    struct table *table = table_open(check->call.h5, local->tables[end]);
    return table && (table->exists || fail(BSB_ECORRUPT, "%s is missing", table->path)) &&
                   table_expect(table, NUMBER_INTEGER, &(bsb_shape){1, {3}})
               ? table
               : NULL;
}

static bool index_local(struct check *check, struct local *local, bsb_chunk id)
{
    struct connectivity *set = connectivity_get(&check->call, check->name);
    struct local_chunk *stored =
        set ? connectivity_local(&check->call, set, local->direction, id) : NULL;
    if (!stored ||
        !(local->blocks = pool_array(local, map_count(stored->blocks), sizeof *local->blocks)))
        return false;
    enum end end = local_end(local->direction);
    map_each (const struct stored_block, block, stored->blocks) {
        struct digest *digest = &local->blocks[local->block_count++];
        digest->chunks[end] = id;
        digest->chunks[!end] = block->partner;
        digest->rows = block->rows;
    }
    local->rows = stored->rows;
    /* Where many chunks reach many, the blocks of a whole set would not fit in memory. */
    map_remove(set->locals[local->direction], stored);
    return true;
}

static bool scan(struct survey *survey, struct local *local)
{
    struct check *check = survey->check;
    enum end own = local_end(local->direction);
    struct digest *block = local->blocks;
    uint64_t block_end = block && local->rows ? block->rows : 0;
    for (uint64_t first = local->first_row; first < local->rows; first += STEP_ROWS) {
        uint64_t count = min_u64(STEP_ROWS, local->rows - first);
        for (enum end end = END_PRE; end <= END_POST; end++) {
            if (!block && end != own)
                continue;
            struct table *table = open_end(check, local, end);
            if (!table ||
                !table_read(check->call.h5, table, NUMBER_INTEGER, first, count, survey->ends[end]))
                return false;
        }
        for (uint64_t i = 0; block && i < count; i++) {
            while (first + i == block_end)
                block_end += (++block)->rows;
            bsb_location row[2] = {survey->ends[END_PRE][i], survey->ends[END_POST][i]};
            block->sum += hash_bytes(0, row, sizeof row);
        }
        if (!targets_check(survey->targets, survey->ends[own], first, count) ||
            !check_tick(check, count))
            return false;
    }
    return true;
}

static bool give_up(struct survey *survey, const struct local *local, bsb_chunk id,
                    const char *kind, const char *expected)
{
    survey->damaged = true;
    survey->tallies.known[count_of(local->direction)] = false;
    return check_blame(survey->check, kind, local->path, expected) &&
           map_require(survey->unread[local_end(local->direction)], &id, sizeof id);
}

static bool check_local(struct survey *survey, bsb_direction direction, bsb_chunk id,
                        uint64_t first_row)
{
    static const char tables[] = "two tables of cell, branch and point";
    struct check *check = survey->check;
    enum end end = local_end(direction);
    POOL_AUTO struct local *local = pool_new(NULL, struct local);
    if (!local ||
        !(local->path = pool_format(local, "%s/%s/" CHUNK_FORMAT, check->path,
                                    direction_names[direction], id)) ||
        !(local->tables[end] = pool_format(local, "%s/local_locs", local->path)) ||
        !(local->tables[!end] = pool_format(local, "%s/global_locs", local->path)))
        return false;
    local->direction = direction;
    local->first_row = first_row;
    const struct table *own = table_open(check->call.h5, local->tables[end]);
    if (check->flaws && own)
        local->rows = own->rows;
    else if (!open_end(check, local, END_PRE) || !open_end(check, local, END_POST))
        return give_up(survey, local, id, "damaged", tables);
    else if (!index_local(check, local, id))
        return give_up(survey, local, id, "pointer", "blocks that divide the rows of both tables");
    if (!targets_start(survey->targets, survey->types[end], id, local->tables[end]) ||
        !scan(survey, local))
        return give_up(survey, local, id, "damaged", tables);
    bool ok = targets_report_chunk(survey->targets) &&
              tallies_add(&survey->tallies, id, count_of(direction), local->rows);
    for (size_t i = 0; ok && i < local->block_count; i++)
        ok = take_digest(survey, direction, &local->blocks[i]);
    return ok;
}

static bool check_side(struct survey *survey, bsb_direction direction)
{
    struct check *check = survey->check;
    const char *side = pool_format(check->pool, "%s/%s", check->path, direction_names[direction]);
    bsb_chunks locals;
    if (!side)
        return false;
    bool exists = link_exists(h5_file(check->call.h5), side);
    if (!exists || !chunks_list(check->pool, h5_file(check->call.h5), side, &locals)) {
        survey->damaged = true;
        survey->tallies.known[count_of(direction)] = false;
        return exists ? check_blame(check, "damaged", side, "a group")
                      : check_fault(check, "missing", side, "a group", "none");
    }
    bool ok = check_chunk_names(check, side, &survey->damaged);
    for (size_t i = 0; ok && i < locals.count; i++)
        ok = check_local(survey, direction, locals.ids[i], 0) && check_tick(check, 0);
    return ok;
}

static bool check_sides(struct survey *survey)
{
    struct check *check = survey->check;
    if (!check_side(survey, BSB_OUT))
        return false;
    qsort(survey->digests, survey->digest_count, sizeof *survey->digests, compare_digests);
    bool ok = check_side(survey, BSB_INC);
    for (size_t i = 0; ok && i < survey->digest_count; i++)
        ok = !survey->digests[i].rows ||
             report_mismatch(survey, survey->digests[i].chunks, survey->digests[i].rows, 0);
    return ok && (survey->mismatches <= MAX_MISMATCHES ||
                  check_fault(check, "mirror", check->path, "the same connections in inc and out",
                              say(check, "%" PRIu64 " more pairs of chunks that differ",
                                  survey->mismatches - MAX_MISMATCHES)));
}

static bool check_part(struct survey *survey, const struct touch *part)
{
    map_each (const struct touched_chunk, chunk, part->chunks)
        if (!check_local(survey, chunk->direction, chunk->id, chunk->first_row))
            return false;
    return true;
}

static bool prepare(struct survey *survey, const struct connectivity *set)
{
    struct check *check = survey->check;
    for (enum end end = END_PRE; end <= END_POST; end++) {
        const char *type = survey->types[end] = pool_text(check->pool, set->types[end]);
        survey->ends[end] = pool_raw(check->pool, STEP_ROWS, sizeof(bsb_location));
        survey->unread[end] = map_new(check->pool, 1);
        if (!type || !survey->ends[end] || !survey->unread[end] ||
            (!member_exists(&check->call, &placement_sets, type) &&
             !check_fault(check, "type", say(check, "%s@%s", check->path, end ? "post" : "pre"),
                          "a cell type with a placement set", say(check, "'%s'", type))))
            return false;
    }
    HID_AUTO hid_t group = group_open(h5_file(check->call.h5), check->path);
    int64_t length = 0;
    attribute_integer(group, "len", &length);
    check->total = length > 0 ? 2 * (uint64_t)length : 0;
    return (survey->targets = targets_new(check)) &&
           pool_reserve(check->pool, &survey->digests, 1, sizeof *survey->digests) &&
           tallies_start(check, &survey->tallies, COUNTERS_CONNECTIVITY);
}

static bool check_set(struct check *check)
{
    struct survey survey = {.check = check};
    if (!member_exists(&check->call, &connectivity_sets, check->name))
        return true;
    const struct connectivity *set = connectivity_get_settled(&check->call, check->name);
    if (!set)
        return check_blame(check, "damaged", check->path, "a group that names two cell types");
    if (!prepare(&survey, set) ||
        !(check->part ? check_part(&survey, check->part) : check_sides(&survey)) ||
        !targets_report_set(survey.targets))
        return false;
    /* Where the copies differ, the counters may be all that tells which one is right. */
    if (survey.damaged || survey.mismatches) {
        tallies_distrust(check, &survey.tallies, COUNT_INC);
        tallies_distrust(check, &survey.tallies, COUNT_OUT);
    }
    return tallies_compare(check, &survey.tallies, COUNTERS_CONNECTIVITY);
}

const struct task connectivity_task = {check_set, .restarts = true};
