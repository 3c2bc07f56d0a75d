/* Which cell of B is which cell of A.
 *
 * A source_id does not say of which network it is an id. So each way to read it is only a claim,
 * which the cells must bear out. What tells a cell from the others is its mark: a hash of its
 * position, or for an entity of its connections to cells that have one. A claim holds if
 * 1. it gives no cell two partners,
 * 2. most of its pairs have the same mark, and more of them than by id if its pairs are others, and
 * 3. none of the other cells has the mark of one in the other network, which it would have missed.
 * Cells without such a claim are matched by id. */
#include "base/hash.h"
#include "edit/source_ids.h"
#include "whole/diff.h"

#include <math.h>
#include <stdlib.h>

enum { STEP_ROWS = 1 << 12 };

/* Marks and keys are numbers by cell id, with this for a cell that has none. */
enum { NO_KEY = 0 };

struct cells {
    uint64_t count;
    uint64_t *source_keys; /* NULL without a source_id */
    uint64_t *marks;
};

static void cells_clear(struct cells (*cells)[SIDES])
{
    EACH_SIDE (side) {
        g_free((*cells)[side].source_keys);
        g_free((*cells)[side].marks);
    }
}

static void match_forget(struct match *match)
{
    EACH_SIDE (side)
        g_clear_pointer(&match->partners[side], g_free);
    match->follows = false;
}

static void match_free(void *match)
{
    match_forget(match);
    g_free(match);
}

const struct match *diff_find_match(const struct diff *diff, const char *type)
{
    return g_hash_table_lookup(diff->matches, type);
}

/* ---- Keys and marks ---- */

static uint64_t key_of_id(double id)
{
    return id >= 0 && id < 0x1p53 && id == floor(id) ? (uint64_t)id + 1 : NO_KEY;
}

static bool load_source_keys(struct scope *scope, const char *type, struct cells *cells)
{
    bsb_cells all = {.type = type};
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_describe, &all, BSB_ADDITIONAL, SOURCE_ID, &info))
        return failed_with(ENOENT);
    if (info->shape.rank)
        return true;
    g_autofree double *ids = allocate(cells->count, sizeof *ids);
    if (!ids || !ASK(scope, bsb_placement_read_additional, &all, SOURCE_ID, 0, cells->count, ids))
        return false;
    cells->source_keys = allocate(cells->count, sizeof *cells->source_keys);
    for (uint64_t i = 0; cells->source_keys && i < cells->count; i++)
        cells->source_keys[i] = key_of_id(ids[i]);
    return cells->source_keys;
}

static uint64_t mark_of_position(const double xyz[3])
{
    /* Adding 0 turns -0 into 0. */
    double plain[] = {xyz[0] + 0.0, xyz[1] + 0.0, xyz[2] + 0.0};
    return isnan(xyz[0] + xyz[1] + xyz[2]) ? NO_KEY : hash_bytes(0, plain, sizeof plain);
}

static bool mark_by_position(struct scope *scope, const char *type, struct cells *cells)
{
    g_autofree double *xyz = g_new(double, (size_t)3 * STEP_ROWS);
    for (uint64_t first = 0; first < cells->count; first += STEP_ROWS) {
        uint64_t step = MIN(cells->count - first, STEP_ROWS);
        if (!ASK(scope, bsb_placement_read_positions, &(bsb_cells){.type = type}, first, step, xyz))
            return false;
        for (uint64_t i = 0; i < step; i++)
            cells->marks[first + i] = mark_of_position(xyz + 3 * i);
    }
    return true;
}

/* The entities are the set's presynaptic end for BSB_OUT. `others` is the match of its other end.
 * A sum does not depend on the order of the connections. */
static bool mark_by_set(struct diff *diff, enum side side, const char *tag, bsb_direction direction,
                        const struct match *others, struct cells *cells)
{
    struct scope *scope = &diff->scopes[side];
    bsb_connections all = {.tag = tag};
    uint64_t rows;
    if (!ASK(scope, bsb_connectivity_count, &all, &rows))
        return false;
    uint64_t seed = hash_text(0, tag);
    g_autofree bsb_location *pre = g_new(bsb_location, (size_t)2 * STEP_ROWS);
    bsb_location *post = pre + STEP_ROWS;
    const bsb_location *own = direction == BSB_OUT ? pre : post;
    const bsb_location *other = direction == BSB_OUT ? post : pre;
    for (uint64_t first = 0; first < rows; first += STEP_ROWS) {
        uint64_t step = MIN(rows - first, STEP_ROWS);
        diff_progress(diff, first, rows);
        if (!ASK(scope, bsb_connectivity_read, &all, first, step, pre, post))
            return false;
        for (uint64_t i = 0; i < step; i++) {
            int64_t partner = match_partner(others, side, other[i].cell);
            bsb_location end = {side == SIDE_A ? other[i].cell : partner, other[i].branch,
                                other[i].point};
            if (partner != NO_PARTNER && (uint64_t)own[i].cell < cells->count)
                cells->marks[own[i].cell] += hash_bytes(seed, &end, sizeof end);
        }
    }
    return true;
}

static bool mark_by_connections(struct diff *diff, const char *type, struct cells cells[SIDES])
{
    AUTO_RESULTS bsb_names *tags[SIDES] = {0};
    size_t next[SIDES] = {0};
    bool has[SIDES];
    if (!ASK_BOTH(diff, bsb_connectivity_list, tags))
        return false;
    for (const char *tag; (tag = names_merge(tags, next, has));) {
        if (!has[SIDE_A] || !has[SIDE_B])
            continue;
        EACH_SIDE (side) {
            AUTO_RESULT bsb_connectivity_info *info = NULL;
            if (!ASK(&diff->scopes[side], bsb_connectivity_describe, tag, &info))
                return false;
            bool is_pre = same(info->pre, type);
            const struct match *others = diff_find_match(diff, is_pre ? info->post : info->pre);
            bool tells = (is_pre || same(info->post, type)) && others && others->has_positions;
            if (tells &&
                !mark_by_set(diff, side, tag, is_pre ? BSB_OUT : BSB_INC, others, &cells[side]))
                return false;
        }
    }
    return true;
}

/* ---- Claims ---- */

struct entry {
    uint64_t key;
    int64_t id;
};

static int compare_entries(const void *a, const void *b)
{
    uint64_t first = ((const struct entry *)a)->key;
    uint64_t second = ((const struct entry *)b)->key;
    return (first > second) - (first < second);
}

/* The cells that have a key, in its order, and then NO_KEY. Without `keys`, a cell's id is its key.
 */
static struct entry *sort_by_key(const uint64_t *keys, uint64_t count)
{
    struct entry *entries = allocate(count + 1, sizeof *entries);
    size_t used = 0;
    bool is_sorted = true;
    for (uint64_t id = 0; entries && id < count; id++) {
        uint64_t key = keys ? keys[id] : key_of_id((double)id);
        if (key == NO_KEY)
            continue;
        is_sorted &= !used || entries[used - 1].key <= key;
        entries[used++] = (struct entry){key, (int64_t)id};
    }
    if (!is_sorted)
        qsort(entries, used, sizeof *entries, compare_entries);
    return entries;
}

/* Advances both to the next key that they share. */
static bool next_shared(const struct entry **a, const struct entry **b)
{
    while ((*a)->key != NO_KEY && (*b)->key != NO_KEY && (*a)->key != (*b)->key)
        ++*((*a)->key < (*b)->key ? a : b);
    return (*a)->key != NO_KEY && (*b)->key != NO_KEY;
}

/* Pairs the cells that have the same key. `claim->follows` stays false if that is ambiguous. */
static bool claim_pairs(struct match *claim, const uint64_t *const keys[SIDES])
{
    g_autofree struct entry *of_a = sort_by_key(keys[SIDE_A], claim->counts[SIDE_A]);
    g_autofree struct entry *of_b = sort_by_key(keys[SIDE_B], claim->counts[SIDE_B]);
    if (!of_a || !of_b)
        return false;
    EACH_SIDE (side) {
        if (!(claim->partners[side] = allocate(claim->counts[side], sizeof(int64_t))))
            return false;
        for (uint64_t id = 0; id < claim->counts[side]; id++)
            claim->partners[side][id] = NO_PARTNER;
    }
    for (const struct entry *a = of_a, *b = of_b; next_shared(&a, &b); a++, b++) {
        if (a[1].key == a->key || b[1].key == b->key)
            return true;
        claim->partners[SIDE_A][a->id] = b->id;
        claim->partners[SIDE_B][b->id] = a->id;
    }
    claim->follows = true;
    return true;
}

/* Pairs by their marks, without those that have none. */
struct evidence {
    uint64_t alike, unlike;
};

static struct evidence weigh(const struct match *match, const struct cells cells[SIDES])
{
    struct evidence evidence = {0};
    for (int64_t id = 0; id < (int64_t)match->counts[SIDE_A]; id++) {
        int64_t partner = match_partner(match, SIDE_A, id);
        if (partner == NO_PARTNER)
            continue;
        uint64_t a = cells[SIDE_A].marks[id];
        uint64_t b = cells[SIDE_B].marks[partner];
        evidence.alike += a == b && a != NO_KEY;
        evidence.unlike += a != b;
    }
    return evidence;
}

static bool repeats_ids(const struct match *claim)
{
    for (uint64_t id = 0; id < MIN(claim->counts[SIDE_A], claim->counts[SIDE_B]); id++)
        if (claim->partners[SIDE_A][id] != (int64_t)id)
            return false;
    return true;
}

/* The cells of one side whose partner is unlike them or absent, by their marks. */
static struct entry *sort_unconfirmed(const struct match *claim, const struct cells cells[SIDES],
                                      enum side side)
{
    g_autofree uint64_t *marks = allocate(cells[side].count, sizeof *marks);
    for (uint64_t id = 0; marks && id < cells[side].count; id++) {
        int64_t partner = claim->partners[side][id];
        if (partner == NO_PARTNER || cells[!side].marks[partner] != cells[side].marks[id])
            marks[id] = cells[side].marks[id];
    }
    return marks ? sort_by_key(marks, cells[side].count) : NULL;
}

static bool find_missed(const struct match *claim, const struct cells cells[SIDES], bool *misses)
{
    g_autofree struct entry *a = sort_unconfirmed(claim, cells, SIDE_A);
    g_autofree struct entry *b = sort_unconfirmed(claim, cells, SIDE_B);
    if (!a || !b)
        return false;
    *misses = next_shared(&(const struct entry *){a}, &(const struct entry *){b});
    return true;
}

/* Puts the claim in the place of `match`, if it holds and is the better one. */
static bool try_claim(struct match *match, const struct cells cells[SIDES],
                      const uint64_t *const keys[SIDES])
{
    __attribute__((cleanup(match_forget))) struct match claim = {
        {cells[SIDE_A].count, cells[SIDE_B].count}, .has_positions = match->has_positions};
    if (!claim_pairs(&claim, keys))
        return false;
    if (!claim.follows)
        return true;
    struct evidence evidence = weigh(&claim, cells);
    claim.is_confirmed = evidence.alike > evidence.unlike;
    bool is_by_id = repeats_ids(&claim);
    if (is_by_id && claim.counts[SIDE_A] == claim.counts[SIDE_B]) {
        /* That changes no pair and leaves out no cell, so it needs no proof. */
        match->follows = true;
        match->is_confirmed |= claim.is_confirmed;
        return true;
    }
    uint64_t to_beat = weigh(match, cells).alike;
    bool is_better = evidence.alike > to_beat || (is_by_id && evidence.alike == to_beat);
    if (!claim.is_confirmed || !is_better)
        return true;
    bool misses;
    if (!find_missed(&claim, cells, &misses))
        return false;
    if (!misses) {
        struct match beaten = *match;
        *match = claim;
        claim = beaten;
    }
    return true;
}

static bool match_type(struct diff *diff, const char *type, struct match *match)
{
    __attribute__((cleanup(cells_clear))) struct cells cells[SIDES] = {0};
    EACH_SIDE (side) {
        cells[side].count = match->counts[side];
        if (!load_source_keys(&diff->scopes[side], type, &cells[side]))
            return false;
    }
    const uint64_t *a = cells[SIDE_A].source_keys;
    const uint64_t *b = cells[SIDE_B].source_keys;
    if (!a && !b)
        return true;
    EACH_SIDE (side) {
        if (!(cells[side].marks = allocate(cells[side].count, sizeof(uint64_t))))
            return false;
        if (match->has_positions && !mark_by_position(&diff->scopes[side], type, &cells[side]))
            return false;
    }
    if (!match->has_positions && !mark_by_connections(diff, type, cells))
        return false;
    /* B was made from A, or A from B, or both from a third. */
    return (!b || try_claim(match, cells, (const uint64_t *[]){NULL, b})) &&
           (!a || try_claim(match, cells, (const uint64_t *[]){a, NULL})) &&
           (!a || !b || try_claim(match, cells, (const uint64_t *[]){a, b}));
}

/* ---- All types ---- */

static bool match_by_id(struct diff *diff, const char *type)
{
    bsb_cells cells = {.type = type};
    AUTO_RESULTS bsb_column_info *infos[SIDES] = {0};
    struct match *match = g_new0(struct match, 1);
    g_hash_table_insert(diff->matches, g_strdup(type), match);
    if (!ASK_BOTH(diff, bsb_placement_count, match->counts, &cells) ||
        !ASK_BOTH(diff, bsb_placement_describe, infos, &cells, BSB_POSITION, NULL))
        return false;
    match->has_positions = infos[SIDE_A]->stored_rows || infos[SIDE_B]->stored_rows;
    return true;
}

static bool match_types(struct diff *diff, const bsb_names *types, bool have_positions)
{
    bool ok = true;
    for (size_t i = 0; ok && i < types->count; i++) {
        struct match *match = g_hash_table_lookup(diff->matches, types->names[i]);
        g_autofree char *path = g_strconcat("placement/", types->names[i], NULL);
        diff->path = path;
        diff_progress(diff, 0, 0);
        if (match && match->has_positions == have_positions)
            ok = match_type(diff, types->names[i], match);
        diff->path = NULL;
    }
    return ok;
}

/* A source_id that is followed is not compared. So it is followed only in networks that are related
 * and differ in their cells: those that pass for equal are equal in every key. */
static void keep_if_related(GHashTable *matches, bool cells_differ)
{
    g_autoptr(GList) all = g_hash_table_get_values(matches);
    bool is_related = false;
    for (const GList *item = all; item; item = item->next) {
        const struct match *match = item->data;
        is_related |= match->is_confirmed;
        cells_differ |= match->partners[SIDE_A] || match->counts[SIDE_A] != match->counts[SIDE_B];
    }
    for (const GList *item = all; item; item = item->next)
        if (!is_related || !cells_differ)
            match_forget(item->data);
}

bool diff_match(struct diff *diff)
{
    AUTO_RESULTS bsb_names *types[SIDES] = {0};
    size_t next[SIDES] = {0};
    bool has[SIDES];
    bool types_differ = false;
    diff->matches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, match_free);
    if (!ASK_BOTH(diff, bsb_placement_list, types))
        return false;
    for (const char *type; (type = names_merge(types, next, has));) {
        if (!has[SIDE_A] || !has[SIDE_B])
            types_differ = true;
        else if (!match_by_id(diff, type))
            return false;
    }
    /* The marks of entities need the matches of the other cells. */
    if (!match_types(diff, types[SIDE_A], true) || !match_types(diff, types[SIDE_A], false))
        return false;
    keep_if_related(diff->matches, types_differ);
    return true;
}
