/* cells.csv. Rows are loaded a column at a time: positions, rotations, morphologies, labels, keys.
 */
#include "tree/cells.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "format/columns.h"
#include "format/printers/csv.h"
#include "tree/key_values.h"
#include "view/memo.h"

#include <inttypes.h>
#include <math.h>

/* Where each column starts, in numbers per loaded row. */
enum { POSITIONS = 0, ROTATIONS = 3, MORPHOLOGIES = 6, LABELS = 7, KEYS = 8 };
enum { LABEL_STEP = 1 << 16, KEY_STEP = 1 << 14, MEMO_BYTES = 256 };

struct cells {
    bsb_placement_layout *layout;
    bsb_labelsets *labelsets;
    struct label_fields labels;
    GPtrArray *morphologies; /* as fields */
    GPtrArray *keys;
    bool *is_whole; /* for each key */
};

static void cells_free(void *state)
{
    struct cells *cells = state;
    bsb_free(cells->layout);
    bsb_free(cells->labelsets);
    g_strfreev(cells->labels.fields);
    g_ptr_array_unref(cells->morphologies);
    g_ptr_array_unref(cells->keys);
    g_free(cells->is_whole);
    g_free(cells);
}

static bool load(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                 size_t count, void *rows)
{
    const struct cells *cells = data;
    bsb_cells selection = node_cells(node);
    double *reals = rows;
    int64_t *integers = rows;
    bool ok =
        ASK(scope, bsb_placement_read_positions, &selection, first, count,
            reals + POSITIONS * count) &&
        ASK(scope, bsb_placement_read_rotations, &selection, first, count,
            reals + ROTATIONS * count) &&
        ASK(scope, bsb_placement_read_morphologies, &selection, first, count,
            integers + MORPHOLOGIES * count) &&
        ASK(scope, bsb_placement_read_labels, &selection, first, count, integers + LABELS * count);
    for (size_t k = 0; ok && k < cells->keys->len; k++)
        ok = ASK(scope, bsb_placement_read_additional, &selection, cells->keys->pdata[k], first,
                 count, reals + (KEYS + k) * count);
    return ok;
}

static inline char *put_value(char *at, double value, bool is_whole)
{
    *at++ = ',';
    return isnan(value) ? at : key_value_print(at, value, is_whole);
}

static char *put_field(char *at, const char *field, size_t length)
{
    *at++ = ',';
    return length ? mempcpy(at, field, length) : at;
}

/* Neighbours mostly share their chunk, morphology and labels, so these are looked up once. */
struct neighbour {
    const bsb_chunk_cells *chunk;
    char chunk_id[NUMBER_BYTES];
    int64_t index, key;
    const char *morphology, *labels;
    size_t chunk_length, morphology_length, labels_length;
};

static void enter_chunk(struct neighbour *last, const bsb_chunk_cells *chunk)
{
    last->chunk = chunk;
    last->chunk_length =
        (size_t)(integer_print(last->chunk_id, (int64_t)chunk->chunk) - last->chunk_id);
}

static bool find_texts(const struct cells *cells, uint64_t id, int64_t index, int64_t key,
                       struct neighbour *last)
{
    last->index = index;
    last->key = key;
    last->labels = label_fields_find(&cells->labels, key);
    if (!last->labels || index >= cells->morphologies->len)
        return fail(EIO, "cell %" PRIu64 " has %s that the set does not define", id,
                    last->labels ? "a morphology" : "labels");
    last->morphology = index < 0 ? "" : cells->morphologies->pdata[index];
    last->morphology_length = strlen(last->morphology);
    last->labels_length = strlen(last->labels);
    return true;
}

/* With `length`, the rows are only added to that, without their positions and rotations, and `out`
 * is room for one. */
__attribute__((always_inline)) static inline bool put_rows(const struct cells *cells,
                                                           const void *rows, uint64_t first,
                                                           size_t count, GString *out,
                                                           uint64_t *length)
{
    const double *reals = rows;
    const int64_t *integers = rows;
    size_t keys = cells->keys->len;
    uint64_t id = cells->layout->chunks->first_id + first;
    struct neighbour last = {0};
    enter_chunk(&last, layout_find(cells->layout, id));
    for (size_t i = 0; i < count; i++, id++) {
        while (id >= last.chunk->first_id + last.chunk->cells)
            enter_chunk(&last, last.chunk + 1);
        int64_t index = integers[MORPHOLOGIES * count + i];
        int64_t key = integers[LABELS * count + i];
        if ((!i || index != last.index || key != last.key) &&
            !find_texts(cells, id, index, key, &last))
            return false;
        char *at = text_room(out, (CELL_KEYS + keys) * NUMBER_BYTES + last.morphology_length +
                                      last.labels_length);
        at = integer_print(at, (int64_t)id);
        *at++ = ',';
        memcpy(at, last.chunk_id, NUMBER_BYTES);
        at += last.chunk_length;
        for (size_t k = 0; !length && k < 3; k++)
            at = put_value(at, reals[POSITIONS * count + 3 * i + k], false);
        for (size_t k = 0; !length && k < 3; k++)
            at = put_value(at, reals[ROTATIONS * count + 3 * i + k], false);
        at = put_field(at, last.morphology, last.morphology_length);
        at = put_field(at, last.labels, last.labels_length);
        for (size_t k = 0; k < keys; k++)
            at = put_value(at, reals[(KEYS + k) * count + i], cells->is_whole[k]);
        *at++ = '\n';
        if (length)
            *length += (uint64_t)(at - out->str);
        else
            text_advance(out, at);
    }
    return true;
}

static bool print(const void *data, const void *rows, uint64_t first, size_t count, GString *out)
{
    return put_rows(data, rows, first, count, out, NULL);
}

static bool measure(const void *data, const void *rows, uint64_t first, size_t count,
                    uint64_t *length)
{
    g_autoptr(GString) row = g_string_new(NULL);
    size_t decimals = MORPHOLOGIES * count;
    uint64_t sum = decimals + decimals_length(rows, decimals); /* with their commas */
    bool ok = put_rows(data, rows, first, count, row, &sum);
    *length = sum;
    return ok;
}

/* BSB labels cells by overwriting, which the set's version does not show. */
static bool add_labels(struct scope *scope, const bsb_cells *selection, uint64_t count,
                       struct source *source)
{
    struct cells *cells = source->state;
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_describe, selection, BSB_LABELS, NULL, &info) ||
        !ASK(scope, bsb_placement_labelsets, selection->type, &cells->labelsets))
        return false;
    label_fields_init(&cells->labels, cells->labelsets);
    g_autofree int64_t *keys = g_new(int64_t, MIN(count, LABEL_STEP));
    for (uint64_t first = 0; info->stored_rows && first < count; first += LABEL_STEP) {
        size_t step = MIN(count - first, LABEL_STEP);
        if (!ASK(scope, bsb_placement_read_labels, selection, first, step, keys))
            return false;
        source->version = hash_bytes(source->version, keys, step * sizeof *keys);
    }
    return true;
}

static bool add_morphologies(struct scope *scope, const bsb_cells *selection, struct source *source)
{
    struct cells *cells = source->state;
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(scope, bsb_placement_morphologies, selection, &names))
        return false;
    for (size_t i = 0; i < names->count; i++)
        g_ptr_array_add(cells->morphologies, csv_field(names->names[i]));
    return true;
}

bool cells_list_keys(struct scope *scope, const bsb_cells *selection, GPtrArray *columns)
{
    AUTO_RESULT bsb_names *keys = NULL;
    if (!ASK(scope, bsb_placement_keys, selection->type, &keys))
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        AUTO_RESULT bsb_column_info *info = NULL;
        if (!ASK(scope, bsb_placement_describe, selection, BSB_ADDITIONAL, keys->names[i], &info))
            return false;
        if (info->shape.rank == 0)
            g_ptr_array_add(columns, g_strdup(keys->names[i]));
    }
    return true;
}

struct key {
    const char *type, *name;
};

/* Over all of the set, so that the file of a chunk agrees with it. A fraction ends the pass. */
static bool survey_key(struct scope *scope, const struct key *key, bool *is_whole)
{
    bsb_cells all = {.type = key->type};
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &all, &count))
        return false;
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_describe, &all, BSB_ADDITIONAL, key->name, &info))
        return false;
    g_autofree double *values = g_new(double, MIN(count, KEY_STEP));
    *is_whole = info->width == 1;
    for (uint64_t first = 0; *is_whole && first < count; first += KEY_STEP) {
        size_t step = MIN(count - first, KEY_STEP);
        if (!interrupt_check() ||
            !ASK(scope, bsb_placement_read_additional, &all, key->name, first, step, values))
            return false;
        for (size_t i = 0; *is_whole && i < step; i++)
            *is_whole = key_value_is_whole(values[i]) || isnan(values[i]);
    }
    return true;
}

/* Damage in one chunk must not hide the others. A decimal point suits whatever it held. */
static bool make_key_memo(struct scope *scope, const void *key, struct memo *memo)
{
    bool *is_whole = memo->value = g_new(bool, 1);
    memo->bytes = MEMO_BYTES;
    if (survey_key(scope, key, is_whole))
        return true;
    *is_whole = false;
    return failed_on_damage();
}

/* A value that is overwritten in place can change how all others are printed. */
static bool add_keys(struct scope *scope, const bsb_cells *selection, struct source *source)
{
    struct cells *cells = source->state;
    if (!cells_list_keys(scope, selection, cells->keys))
        return false;
    cells->is_whole = g_new(bool, cells->keys->len);
    for (size_t k = 0; k < cells->keys->len; k++) {
        struct key key = {selection->type, cells->keys->pdata[k]};
        g_autoptr(Memo) memo = memo_get(scope, make_key_memo, &key, "whole %zu %s%s",
                                        strlen(key.type), key.type, key.name);
        if (!memo)
            return false;
        cells->is_whole[k] = *(const bool *)memo->value;
        source->version = hash_number(source->version, cells->is_whole[k]);
    }
    return true;
}

bool generate_cells(struct scope *scope, const struct node *node, struct source *source)
{
    bsb_cells selection = node_cells(node);
    struct cells *cells = source->state = g_new0(struct cells, 1);
    source->free_state = cells_free;
    cells->morphologies = g_ptr_array_new_with_free_func(g_free);
    cells->keys = g_ptr_array_new_with_free_func(g_free);
    uint64_t count;
    if (!ASK(scope, bsb_placement_count, &selection, &count) ||
        !ASK(scope, bsb_placement_locate, &selection, &cells->layout))
        return false;
    source->state_bytes = cells->layout->count * sizeof(bsb_chunk_cells);
    if (!source_follow(scope, source, "/placement", node->object) ||
        !add_morphologies(scope, &selection, source) ||
        !add_labels(scope, &selection, count, source) || !add_keys(scope, &selection, source))
        return false;
    columns_put_header(source_add_bytes(source), &cell_columns, names_of(cells->keys));
    source_add_rows(source, (struct rows){.count = count,
                                          .row_bytes = (KEYS + cells->keys->len) * sizeof(double),
                                          .load = load,
                                          .data = cells,
                                          .print = print,
                                          .measure = measure});
    return true;
}
