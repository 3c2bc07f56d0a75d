#include "resource/placement/batch.h"

#include "base/names.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/table_group.h"
#include "resource/common/members.h"
#include "resource/common/root.h"
#include "resource/placement/fill_in.h"

enum { MAX_WIDTH = 1 << 24 };
#define MAX_CELLS ((uint64_t)1 << 31)

const double batch_deferred[1];

/* ---- The batch by itself ---- */

struct lengths {
    const char *first; /* the column that set the count */
    uint64_t count;
};

static bool check_length(struct lengths *lengths, const char *name, const void *values, size_t rows)
{
    if (!values)
        return !rows || fail(BSB_EINVAL, "the %s are NULL, for %zu rows", name, rows);
    if (!lengths->first)
        *lengths = (struct lengths){name, rows};
    return rows == lengths->count || fail(BSB_EINVAL, "%zu rows of %s do not match %" PRIu64 " %s",
                                          rows, name, lengths->count, lengths->first);
}

static bool check_additional(const bsb_batch *batch, struct lengths *lengths)
{
    if (batch->additional_count > ATTRIBUTE_MAX_NAMES)
        return fail(BSB_ELIMIT, "a set has at most %d additional keys", ATTRIBUTE_MAX_NAMES);
    if (batch->additional_count && !given(batch->additional, "the additional data"))
        return false;
    for (size_t i = 0; i < batch->additional_count; i++) {
        const bsb_additional *item = &batch->additional[i];
        if (!name_check(item->key, "an additional key") ||
            !check_length(lengths, item->key, item->data.values, item->data.rows))
            return false;
        if (item->shape.rank > BSB_MAX_RANK || shape_width(&item->shape) - 1 >= MAX_WIDTH)
            return fail(BSB_ELIMIT, "a value of '%s' must have 1 to %d numbers, in at most %d axes",
                        item->key, MAX_WIDTH, BSB_MAX_RANK);
        for (size_t k = 0; k < i; k++)
            if (strcmp(batch->additional[k].key, item->key) == 0)
                return fail(BSB_EINVAL, "the additional key '%s' is given twice", item->key);
    }
    return true;
}

static bool check_references(const bsb_batch *batch)
{
    if (!names_check(&batch->morphology_names, "the name of a morphology") ||
        !labelsets_check(&batch->labelsets))
        return false;
    for (size_t i = 0; i < batch->morphologies.rows; i++) {
        int64_t index = batch->morphologies.values[i];
        if (index != -1 && (uint64_t)index >= batch->morphology_names.count)
            return fail(BSB_ERANGE, "row %zu has the morphology %" PRId64 ", with %zu names", i,
                        index, batch->morphology_names.count);
    }
    for (size_t i = 0; i < batch->labels.rows; i++) {
        int64_t key = batch->labels.values[i];
        if (key && !bsb_labelsets_find(&batch->labelsets, key))
            return fail(BSB_ERANGE, "row %zu has the label key %" PRId64 ", which is no label set",
                        i, key);
    }
    return true;
}

bool batch_check(const bsb_batch *batch, bool appends, uint64_t *count)
{
    if (!given(batch, "the batch") || !chunk_check(batch->chunk))
        return false;
    if (batch->entities && (batch->positions.values || !appends))
        return fail(BSB_EINVAL, "entities have no positions, and can only be appended");
    struct lengths lengths = {0};
    if (appends && !batch->positions.values)
        lengths = (struct lengths){batch->entities ? "entities" : "positions", batch->entities};
    bool ok = check_length(&lengths, "positions", batch->positions.values, batch->positions.rows) &&
              check_length(&lengths, "rotations", batch->rotations.values, batch->rotations.rows) &&
              check_length(&lengths, "morphologies", batch->morphologies.values,
                           batch->morphologies.rows) &&
              check_length(&lengths, "labels", batch->labels.values, batch->labels.rows) &&
              check_additional(batch, &lengths) && check_references(batch);
    *count = lengths.count;
    return ok;
}

/* ---- The batch against the file ---- */

struct storing {
    struct call *call;
    struct placement *set;
    const bsb_batch *batch;
    bool appends;
    uint64_t first, count;
    struct placed_chunk *chunk; /* NULL until it exists */
    bsb_names *loaders;         /* the chunk's list, with the batch's new names */
    int64_t *loader_numbers;    /* for each of the batch's names */
    bsb_names new_keys;
    struct column rotation;
};

static bool check_chunk(struct storing *s)
{
    uint64_t cells = s->chunk ? s->chunk->cells : 0;
    bool entities = s->chunk && s->chunk->entities;
    if (cells && s->count &&
        (entities ? s->batch->positions.values != NULL : s->batch->entities > 0))
        return fail(BSB_EINVAL, "%s holds %s, and a chunk cannot mix the two kinds", s->chunk->path,
                    entities ? "entities" : "cells with positions");
    if (!s->appends && s->count > cells)
        return fail(BSB_ERANGE, "chunk " CHUNK_FORMAT " has %" PRIu64 " cells, not %" PRIu64,
                    s->batch->chunk, cells, s->count);
    if (s->appends && s->count > MAX_CELLS - min_u64(cells, MAX_CELLS))
        return fail(BSB_ELIMIT, "a chunk holds at most %" PRIu64 " cells of a type", MAX_CELLS);
    s->first = s->appends ? cells : cells - s->count;
    return true;
}

static bool merge_loaders(struct storing *s)
{
    struct call *call = s->call;
    const bsb_names *given_names = &s->batch->morphology_names;
    if (!s->batch->morphologies.values)
        return true;
    const bsb_names *old = s->chunk ? chunk_loaders(call, s->chunk) : &(bsb_names){0};
    struct map *numbers = map_new(call->scratch, sizeof(int64_t));
    s->loaders = old ? names_clone(call->scratch, old) : NULL;
    s->loader_numbers = pool_raw(call->scratch, given_names->count, sizeof(int64_t));
    if (!numbers || !s->loaders || !s->loader_numbers)
        return false;
    /* The map holds each number plus one. */
    for (size_t i = 0; i < old->count + given_names->count; i++) {
        bool is_old = i < old->count;
        const char *name = is_old ? old->names[i] : given_names->names[i - old->count];
        int64_t *number = map_require_text(numbers, name);
        if (!number)
            return false;
        if (!*number && !is_old &&
            !((call->flags & BSB_FORCE || member_check_exists(call, &morphologies, name)) &&
              names_add(s->loaders, s->loaders, name)))
            return false;
        if (!*number)
            *number = is_old ? (int64_t)i + 1 : (int64_t)s->loaders->count;
        if (!is_old)
            s->loader_numbers[i - old->count] = *number - 1;
    }
    return s->loaders->count <= ATTRIBUTE_MAX_NAMES ||
           fail(BSB_ELIMIT,
                "chunk " CHUNK_FORMAT " would name %zu morphologies; the format holds %d",
                s->batch->chunk, s->loaders->count, ATTRIBUTE_MAX_NAMES);
}

static bool check_keys(struct storing *s)
{
    const bsb_names *keys = placement_keys(s->call, s->set);
    for (size_t i = 0; keys && i < s->batch->additional_count; i++) {
        const bsb_additional *item = &s->batch->additional[i];
        struct column column;
        if (!item->data.rows)
            continue;
        if (!column_find(s->call, s->set, BSB_ADDITIONAL, item->key, &column)) {
            if (error_current()->status != BSB_ENOENT ||
                !names_add(s->call->scratch, &s->new_keys, item->key))
                return false;
        } else if (map_find_text(s->set->shapes, item->key) &&
                   !shape_equal(&column.shape, &item->shape)) {
            return fail(BSB_EINVAL,
                        "'%s' has another shape than before: %" PRIu64
                        " numbers in %u axes, not %" PRIu64 " in %u",
                        item->key, shape_width(&item->shape), item->shape.rank,
                        shape_width(&column.shape), column.shape.rank);
        }
    }
    return keys && (keys->count + s->new_keys.count <= ATTRIBUTE_MAX_NAMES ||
                    fail(BSB_ELIMIT, "a set has at most %d additional keys", ATTRIBUTE_MAX_NAMES));
}

/* ---- The change ---- */

static bool create_chunk(const struct storing *s)
{
    const bsb_batch *batch = s->batch;
    const bool filled[] = {
        [BSB_POSITION] = batch->positions.values,
        [BSB_ROTATION] = batch->rotations.values || batch->morphologies.values,
        [BSB_MORPHOLOGY] = batch->morphologies.values,
        [BSB_LABELS] = batch->labels.values,
    };
    struct table_plan tables[BSB_ADDITIONAL];
    uint64_t cells = s->chunk->cells;
    for (bsb_column kind = 0; kind < BSB_ADDITIONAL; kind++) {
        const struct column *column = &columns[kind];
        tables[kind] =
            (struct table_plan){call_format(s->call, "%s/%s", s->chunk->path, column->name),
                                column->number, column->shape, filled[kind] ? cells : 0, cells};
        if (!tables[kind].path)
            return false;
    }
    return table_group_add(s->call->h5,
                           &(struct table_group){s->chunk->path, COUNT_OF(tables), tables,
                                                 .subgroup = columns[BSB_ADDITIONAL].name});
}

static bool put(const struct storing *s, const struct column *column, const void *values)
{
    if (values == batch_deferred && s->count)
        return column_reserve(s->call, s->chunk, column, s->first, s->count);
    /* The columns of a new chunk are empty, and an update leaves the others alone. */
    if (!values && (!s->appends || s->first == 0))
        return true;
    return column_write(s->call, s->chunk, column, s->first, s->count, values);
}

static bool set_names(const struct storing *s, const char *path, const char *attribute,
                      const bsb_names *names)
{
    HID_AUTO hid_t group = group_open(h5_file(s->call->h5), path);
    return group >= 0 && attribute_set_names(group, attribute, names);
}

static bool put_morphologies(struct storing *s)
{
    const int64_t *given_indices = s->batch->morphologies.values;
    if (!given_indices)
        return put(s, &columns[BSB_MORPHOLOGY], NULL);
    POOL_AUTO int64_t *indices = pool_raw(NULL, s->count, sizeof *indices);
    const bsb_names *old = chunk_loaders(s->call, s->chunk);
    if (!indices || !old)
        return false;
    for (uint64_t i = 0; i < s->count; i++)
        indices[i] = given_indices[i] < 0 ? -1 : s->loader_numbers[given_indices[i]];
    if (s->loaders->count > old->count) {
        pool_free(s->chunk->loaders);
        s->chunk->loaders = pool_move(s->chunk, s->loaders);
        if (!set_names(s, s->chunk->path, "morphology_loaders", s->loaders))
            return false;
    }
    return put(s, &columns[BSB_MORPHOLOGY], indices);
}

static bool put_rotations(const struct storing *s)
{
    const bsb_batch *batch = s->batch;
    if (batch->rotations.values || !batch->morphologies.values || !s->appends)
        return put(s, &s->rotation, batch->rotations.values);
    POOL_AUTO double *zeros = pool_array(NULL, s->count, sizeof(double[3]));
    return zeros && put(s, &s->rotation, zeros);
}

static bool put_labels(const struct storing *s)
{
    const bsb_labelsets *sets = &s->batch->labelsets;
    if (!s->batch->labels.values)
        return put(s, &columns[BSB_LABELS], NULL);
    struct label_table *label_table = placement_labels(s->call, s->set);
    POOL_AUTO int64_t *keys = label_table ? pool_raw(NULL, s->count, sizeof *keys) : NULL;
    struct map *known = keys ? map_new(keys, sizeof(int64_t)) : NULL;
    for (uint64_t i = 0; known && i < s->count; i++) {
        const int64_t *given_key = &s->batch->labels.values[i];
        int64_t *key = map_find(known, given_key, sizeof *given_key);
        if (!key) {
            const bsb_labelset *set = bsb_labelsets_find(sets, *given_key);
            key = map_require(known, given_key, sizeof *given_key);
            if (!key || !label_table_key(label_table, set ? &set->labels : &(bsb_names){0},
                                         s->call->flags, key))
                return false;
        }
        keys[i] = *key;
    }
    return known && put(s, &columns[BSB_LABELS], keys);
}

static bool put_key(const struct storing *s, const char *key)
{
    struct column column;
    for (size_t i = 0; i < s->batch->additional_count; i++) {
        const bsb_additional *item = &s->batch->additional[i];
        if (item->data.rows && strcmp(item->key, key) == 0)
            return column_note_shape(s->set, key, &item->shape) &&
                   column_of_key(s->call, key, &item->shape, &column) &&
                   put(s, &column, item->data.values);
    }
    return !s->appends || s->first == 0 ||
           (column_find(s->call, s->set, BSB_ADDITIONAL, key, &column) && put(s, &column, NULL));
}

static bool put_additional(const struct storing *s)
{
    bsb_names *keys = s->set->keys;
    bool ok = true;
    for (size_t i = 0; ok && i < s->new_keys.count; i++)
        ok = names_add(keys, keys, s->new_keys.names[i]);
    ok = ok && (!s->new_keys.count || set_names(s, s->set->path, "additional_keys", keys));
    for (size_t i = 0; ok && i < keys->count; i++)
        ok = put_key(s, keys->names[i]);
    return ok;
}

static bool grow(struct storing *s)
{
    bool is_new = !s->chunk;
    if (!network_adopt_chunk_size(s->call, s->batch->chunk_size) ||
        (is_new && !(s->chunk = placement_note_chunk(s->set, s->batch->chunk))))
        return false;
    s->chunk->entities |= s->batch->entities > 0;
    s->call->rows_added += s->count;
    return placement_recount(s->call, s->set, s->chunk, s->first + s->count) &&
           (!is_new || create_chunk(s));
}

bool batch_store(struct call *call, struct placement *set, const bsb_batch *batch, bool appends)
{
    struct storing s = {.call = call, .set = set, .batch = batch, .appends = appends};
    if (!batch_check(batch, appends, &s.count) ||
        !network_check_chunk_size(call, batch->chunk_size) ||
        !placement_chunk(call, set, batch->chunk, &s.chunk) || !check_chunk(&s) ||
        !merge_loaders(&s) || !check_keys(&s))
        return false;
    if (!appends && !s.count)
        return true;
    s.rotation = columns[BSB_ROTATION];
    if (call->flags & BSB_FILL_IN)
        s.rotation.missing.real = 0;
    struct touched_chunk touched = {batch->chunk, .first_row = s.first,
                                    .reshaped = !appends && batch->morphologies.values};
    return touch_rows(call->store->touches, set->path, touched) && placement_change(call, set) &&
           (!appends || grow(&s)) && put(&s, &columns[BSB_POSITION], batch->positions.values) &&
           put_rotations(&s) && put_morphologies(&s) && put_labels(&s) && put_additional(&s) &&
           (!(call->flags & BSB_FILL_IN) ||
            fill_in(call, set, s.chunk, batch, appends, &s.rotation));
}
