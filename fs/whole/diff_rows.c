/* Cells and the points of morphologies: tables that are compared row by row. */
#include "edit/source_ids.h"
#include "format/morphology.h"
#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "whole/diff.h"

#include <math.h>

enum { STEP_NUMBERS = 1 << 17 };

struct sample {
    uint64_t row, column;
    double values[SIDES];
};

/* The differences in some columns that belong together. */
struct tally {
    const char *what, *unit;
    uint64_t width;
    const char *axes;          /* a letter for each column, or NULL to number them */
    const GPtrArray *texts;    /* if the values stand for these, with -1 for none */
    const struct match *match; /* of cells */
    uint64_t rows, count;
    struct sample first, largest;
    double distance;
};

static void tally_row(struct tally *tally, uint64_t row, const double *a, const double *b)
{
    bool differs = false;
    for (uint64_t k = 0; k < tally->width; k++) {
        if (a[k] == b[k] || (isnan(a[k]) && isnan(b[k])))
            continue;
        struct sample sample = {row, k, {a[k], b[k]}};
        if (!differs && !tally->count)
            tally->first = sample;
        if (!tally->texts && fabs(a[k] - b[k]) > tally->distance) {
            tally->distance = fabs(a[k] - b[k]);
            tally->largest = sample;
        }
        differs = true;
    }
    tally->count += differs;
    tally->rows++;
}

static cJSON *value_json(const struct tally *tally, double value)
{
    if (tally->texts)
        return json_text(value < 0 ? NULL : tally->texts->pdata[(size_t)value]);
    return isinf(value) ? json_text(value < 0 ? "-inf" : "inf") : json_real(value);
}

static cJSON *sample_json(const struct tally *tally, const struct sample *sample)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "id", json_integer((int64_t)sample->row));
    int64_t partner = (int64_t)sample->row;
    if (tally->match)
        partner = match_partner(tally->match, SIDE_A, partner);
    if (partner != (int64_t)sample->row)
        cJSON_AddItemToObject(json, "id_in_b", json_integer(partner));
    if (tally->width > 1)
        cJSON_AddItemToObject(json, "column",
                              tally->axes ? json_text((char[]){tally->axes[sample->column], 0})
                                          : json_integer((int64_t)sample->column));
    cJSON_AddItemToObject(json, "a", value_json(tally, sample->values[SIDE_A]));
    cJSON_AddItemToObject(json, "b", value_json(tally, sample->values[SIDE_B]));
    return json;
}

static void tally_report(struct diff *diff, const struct tally *tally)
{
    if (!tally->count)
        return;
    cJSON *difference = difference_new(diff, tally->what);
    cJSON_AddStringToObject(difference, "unit", tally->unit);
    cJSON_AddItemToObject(difference, "count", json_integer((int64_t)tally->count));
    cJSON_AddItemToObject(difference, "of", json_integer((int64_t)tally->rows));
    cJSON_AddItemToObject(difference, "first", sample_json(tally, &tally->first));
    if (tally->distance > 0)
        cJSON_AddItemToObject(difference, "largest", sample_json(tally, &tally->largest));
    diff_report(diff, difference);
}

/* ---- Texts, which each network numbers in its own way ---- */

struct dictionary {
    GPtrArray *texts;
    GHashTable *numbers;
    GArray *own[SIDES]; /* for each of a network's texts, its place in `texts` */
};

static void dictionary_clear(struct dictionary *dictionary)
{
    g_hash_table_unref(dictionary->numbers);
    g_ptr_array_unref(dictionary->texts);
    EACH_SIDE (side)
        g_array_unref(dictionary->own[side]);
}

#define DICTIONARY(name)                                                                           \
    __attribute__((cleanup(dictionary_clear))) struct dictionary name = {                          \
        g_ptr_array_new_with_free_func(g_free),                                                    \
        g_hash_table_new(g_str_hash, g_str_equal),                                                 \
        {g_array_new(false, false, sizeof(double)), g_array_new(false, false, sizeof(double))}}

static void dictionary_add(struct dictionary *dictionary, enum side side, const char *text)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(dictionary->numbers, text));
    if (!number) {
        char *kept = g_strdup(text);
        g_ptr_array_add(dictionary->texts, kept);
        number = dictionary->texts->len;
        g_hash_table_insert(dictionary->numbers, kept, GUINT_TO_POINTER(number));
    }
    g_array_append_vals(dictionary->own[side], &(double){number - 1}, 1);
}

static void dictionary_add_labels(struct dictionary *dictionary, enum side side,
                                  const bsb_labelsets *sets)
{
    for (size_t i = 0; i < sets->count; i++) {
        g_autofree char *text = labels_join(sets->sets[i].labels);
        dictionary_add(dictionary, side, text);
    }
}

/* With `sets`, the index is a key of these. */
static double dictionary_find(const struct dictionary *dictionary, enum side side,
                              const bsb_labelsets *sets, int64_t index)
{
    index = sets ? bsb_labelsets_find(sets, index) - sets->sets : index;
    return index < 0 ? -1 : g_array_index(dictionary->own[side], double, index);
}

/* ---- Cells ---- */

struct column {
    bsb_column kind;
    const char *key;
    const struct dictionary *dictionary;
    bsb_labelsets *const *sets;
};

static bool read_column(struct diff *diff, enum side side, const bsb_cells *cells,
                        const struct column *column, uint64_t first, uint64_t count, double *values)
{
    struct scope *scope = &diff->scopes[side];
    if (column->key)
        return ASK(scope, bsb_placement_read_additional, cells, column->key, first, count, values);
    if (!column->dictionary)
        return ASK(scope,
                   (column->kind == BSB_POSITION ? bsb_placement_read_positions
                                                 : bsb_placement_read_rotations),
                   cells, first, count, values);
    g_autofree int64_t *indices = g_new(int64_t, count);
    bool ok =
        ASK(scope, (column->sets ? bsb_placement_read_labels : bsb_placement_read_morphologies),
            cells, first, count, indices);
    for (uint64_t i = 0; ok && i < count; i++)
        values[i] = dictionary_find(column->dictionary, side,
                                    column->sets ? column->sets[side] : NULL, indices[i]);
    return ok;
}

/* Rows of a column that are compared at once. */
struct step {
    uint64_t room, width;
    uint64_t first, count; /* ids in A */
    double *values[SIDES]; /* both in the order of A */
    double *window;
};

/* The lowest partner of the step's cells from `from` on, and the end of those that fit in one read
 * with it. False if there is none. */
static bool next_window(const struct match *match, const struct step *step, int64_t from,
                        int64_t *first, int64_t *end)
{
    *first = INT64_MAX;
    *end = from;
    for (uint64_t i = 0; i < step->count; i++) {
        int64_t partner = match_partner(match, SIDE_A, (int64_t)(step->first + i));
        *first = partner >= from ? MIN(*first, partner) : *first;
        *end = MAX(*end, partner + 1);
    }
    if (*first == INT64_MAX)
        return false;
    *end = MIN(*end, *first + (int64_t)step->room);
    return true;
}

static bool read_partners(struct diff *diff, const bsb_cells *cells, const struct match *match,
                          const struct column *column, const struct step *step)
{
    if (!match->partners[SIDE_A])
        return read_column(diff, SIDE_B, cells, column, step->first, step->count,
                           step->values[SIDE_B]);
    for (int64_t first, end = 0; next_window(match, step, end, &first, &end);) {
        if (!read_column(diff, SIDE_B, cells, column, (uint64_t)first, (uint64_t)(end - first),
                         step->window))
            return false;
        for (uint64_t i = 0; i < step->count; i++) {
            int64_t partner = match->partners[SIDE_A][step->first + i];
            if (partner >= first && partner < end)
                memcpy(step->values[SIDE_B] + i * step->width,
                       step->window + (uint64_t)(partner - first) * step->width,
                       step->width * sizeof(double));
        }
    }
    return true;
}

static bool tally_cells(struct diff *diff, const bsb_cells *cells, const struct column *column,
                        struct tally *tally)
{
    const struct match *match = tally->match;
    uint64_t rows = match->counts[SIDE_A];
    if (!match->partners[SIDE_A])
        rows = MIN(rows, match->counts[SIDE_B]);
    uint64_t room = STEP_NUMBERS / MAX(tally->width, 1) + 1;
    g_autofree double *a = allocate((SIDES + 1) * room, tally->width * sizeof *a);
    if (!a)
        return false;
    double *b = a + room * tally->width;
    struct step step = {room, tally->width, .values = {a, b}, .window = b + room * tally->width};
    for (; step.first < rows; step.first += room) {
        step.count = MIN(room, rows - step.first);
        diff_progress(diff, step.first, rows);
        if (!read_column(diff, SIDE_A, cells, column, step.first, step.count, a) ||
            !read_partners(diff, cells, match, column, &step))
            return false;
        for (uint64_t i = 0; i < step.count; i++)
            if (match_partner(match, SIDE_A, (int64_t)(step.first + i)) != NO_PARTNER)
                tally_row(tally, step.first + i, a + i * step.width, b + i * step.width);
    }
    return true;
}

static cJSON *shape_json(const bsb_shape *shape)
{
    cJSON *json = cJSON_CreateArray();
    for (unsigned k = 0; k < shape->rank; k++)
        cJSON_AddItemToArray(json, json_integer((int64_t)shape->dims[k]));
    return json;
}

static bool diff_column(struct diff *diff, const bsb_cells *cells, const char *what,
                        const struct column *column)
{
    AUTO_RESULTS bsb_column_info *infos[SIDES] = {0};
    if (!ASK_BOTH(diff, bsb_placement_describe, infos, cells, column->kind, column->key))
        return false;
    const bsb_shape *a = &infos[SIDE_A]->shape;
    const bsb_shape *b = &infos[SIDE_B]->shape;
    if (a->rank != b->rank || memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) != 0) {
        g_autofree char *subject = g_strconcat("shape of ", what, NULL);
        diff_report_values(diff, subject, shape_json(a), shape_json(b));
        return true;
    }
    if (!infos[SIDE_A]->stored_rows && !infos[SIDE_B]->stored_rows)
        return true;
    struct tally tally = {what,
                          "cell",
                          infos[SIDE_A]->width,
                          column->key ? NULL : "xyz",
                          .texts = column->dictionary ? column->dictionary->texts : NULL,
                          .match = diff_find_match(diff, cells->type)};
    if (!tally_cells(diff, cells, column, &tally))
        return false;
    tally_report(diff, &tally);
    return true;
}

static void diff_unmatched(struct diff *diff, const struct match *match, enum side side)
{
    int64_t count = 0;
    int64_t first = 0;
    for (int64_t id = 0; id < (int64_t)match->counts[side]; id++)
        if (match_partner(match, side, id) == NO_PARTNER && !count++)
            first = id;
    if (!count)
        return;
    cJSON *difference = difference_only_in(diff, "cells", side);
    cJSON_AddStringToObject(difference, "matched_by", SOURCE_ID);
    cJSON_AddStringToObject(difference, "unit", "cell");
    cJSON_AddItemToObject(difference, "count", json_integer(count));
    cJSON_AddItemToObject(cJSON_AddObjectToObject(difference, "first"), "id", json_integer(first));
    diff_report(diff, difference);
}

/* Ids that only close up or make room follow from the cells that one side lacks. */
static void diff_order(struct diff *diff, const struct match *match)
{
    struct tally tally = {"id", "cell", .width = 1};
    bool is_in_order = true;
    int64_t previous = NO_PARTNER;
    for (int64_t id = 0; id < (int64_t)match->counts[SIDE_A]; id++) {
        int64_t partner = match_partner(match, SIDE_A, id);
        if (partner == NO_PARTNER)
            continue;
        is_in_order &= partner > previous;
        previous = partner;
        tally_row(&tally, (uint64_t)id, &(double){(double)id}, &(double){(double)partner});
    }
    if (!is_in_order)
        tally_report(diff, &tally);
}

bool diff_cells(struct diff *diff, const char *type)
{
    bsb_cells cells = {.type = type};
    const struct match *match = diff_find_match(diff, type);
    AUTO_RESULTS bsb_names *names[SIDES] = {0};
    AUTO_RESULTS bsb_names *keys[SIDES] = {0};
    AUTO_RESULTS bsb_labelsets *sets[SIDES] = {0};
    if (!ASK_BOTH(diff, bsb_placement_morphologies, names, &cells) ||
        !ASK_BOTH(diff, bsb_placement_keys, keys, type) ||
        !ASK_BOTH(diff, bsb_placement_labelsets, sets, type))
        return false;
    DICTIONARY(morphologies);
    DICTIONARY(labels);
    EACH_SIDE (side) {
        for (size_t i = 0; i < names[side]->count; i++)
            dictionary_add(&morphologies, side, names[side]->names[i]);
        dictionary_add_labels(&labels, side, sets[side]);
    }
    diff_counts(diff, "cells", match->counts[SIDE_A], match->counts[SIDE_B]);
    if (match->follows) {
        EACH_SIDE (side)
            diff_unmatched(diff, match, side);
        diff_order(diff, match);
    }
    bool ok = diff_column(diff, &cells, "position", &(struct column){.kind = BSB_POSITION}) &&
              diff_column(diff, &cells, "rotation", &(struct column){.kind = BSB_ROTATION}) &&
              diff_column(diff, &cells, "morphology",
                          &(struct column){BSB_MORPHOLOGY, .dictionary = &morphologies}) &&
              diff_column(diff, &cells, "labels",
                          &(struct column){BSB_LABELS, .dictionary = &labels, .sets = sets});
    size_t next[SIDES] = {0};
    bool has[SIDES];
    for (const char *key; ok && (key = names_merge(keys, next, has));) {
        if (match->follows && same(key, SOURCE_ID))
            continue;
        g_autofree char *what = g_strconcat("additional/", key, NULL);
        if (has[SIDE_A] && has[SIDE_B])
            ok = diff_column(diff, &cells, what, &(struct column){BSB_ADDITIONAL, .key = key});
        else
            diff_report(diff, difference_only_in(diff, what, has[SIDE_A] ? SIDE_A : SIDE_B));
    }
    return ok;
}

/* ---- Morphologies ---- */

/* `columns` says where the tally's start in each morphology. */
static void diff_points(struct diff *diff, bsb_morphology *const shapes[SIDES], struct tally tally,
                        const size_t columns[SIDES])
{
    tally.unit = "point";
    for (size_t i = 0; i < MIN(shapes[SIDE_A]->point_count, shapes[SIDE_B]->point_count); i++)
        tally_row(&tally, i, morphology_point(shapes[SIDE_A], (int64_t)i) + columns[SIDE_A],
                  morphology_point(shapes[SIDE_B], (int64_t)i) + columns[SIDE_B]);
    tally_report(diff, &tally);
}

static void diff_point_labels(struct diff *diff, bsb_morphology *const shapes[SIDES])
{
    DICTIONARY(labels);
    EACH_SIDE (side)
        dictionary_add_labels(&labels, side, &shapes[side]->labelsets);
    struct tally tally = {"labels", "point", 1, .texts = labels.texts};
    for (size_t i = 0; i < MIN(shapes[SIDE_A]->point_count, shapes[SIDE_B]->point_count); i++) {
        double values[SIDES];
        EACH_SIDE (side)
            values[side] = dictionary_find(
                &labels, side, &shapes[side]->labelsets,
                (int64_t)morphology_point(shapes[side], (int64_t)i)[BSB_POINT_LABELS]);
        tally_row(&tally, i, &values[SIDE_A], &values[SIDE_B]);
    }
    tally_report(diff, &tally);
}

static void diff_properties(struct diff *diff, bsb_morphology *const shapes[SIDES])
{
    EACH_SIDE (side) {
        const bsb_names *own = &shapes[side]->properties;
        const bsb_names *other = &shapes[!side]->properties;
        for (size_t i = 0; i < own->count; i++) {
            g_autofree char *what = g_strconcat("property/", own->names[i], NULL);
            size_t k = 0;
            while (k < other->count && !same(other->names[k], own->names[i]))
                k++;
            if (k == other->count)
                diff_report(diff, difference_only_in(diff, what, side));
            else if (side == SIDE_A)
                diff_points(diff, shapes, (struct tally){what, .width = 1},
                            (size_t[]){BSB_POINT_PROPERTIES + i, BSB_POINT_PROPERTIES + k});
        }
    }
}

static void diff_branches(struct diff *diff, bsb_morphology *const shapes[SIDES])
{
    struct tally lengths = {"length", "branch", .width = 1};
    struct tally parents = {"parent", "branch", .width = 1};
    for (size_t i = 0; i < MIN(shapes[SIDE_A]->branch_count, shapes[SIDE_B]->branch_count); i++) {
        double length[SIDES];
        double parent[SIDES];
        EACH_SIDE (side) {
            length[side] = (double)(shapes[side]->branches[i].end - branch_start(shapes[side], i));
            parent[side] = (double)shapes[side]->branches[i].parent;
        }
        tally_row(&lengths, i, &length[SIDE_A], &length[SIDE_B]);
        tally_row(&parents, i, &parent[SIDE_A], &parent[SIDE_B]);
    }
    tally_report(diff, &lengths);
    tally_report(diff, &parents);
}

bool diff_morphology(struct diff *diff, const char *name)
{
    /* What follows from the name and the points, and when it was imported. */
    static const char *const ignored[] = {"name", "ldc", "mdc", "mtime", NULL};
    AUTO_RESULTS bsb_morphology *shapes[SIDES] = {0};
    AUTO_RESULTS char *metas[SIDES] = {0};
    if (!ASK_BOTH(diff, bsb_morphology_load, shapes, name) ||
        !ASK_BOTH(diff, bsb_morphology_meta, metas, name))
        return false;
    diff_counts(diff, "branches", shapes[SIDE_A]->branch_count, shapes[SIDE_B]->branch_count);
    diff_counts(diff, "points", shapes[SIDE_A]->point_count, shapes[SIDE_B]->point_count);
    diff_branches(diff, shapes);
    diff_points(diff, shapes, (struct tally){"position", .width = 3, .axes = "xyz"},
                (size_t[]){0, 0});
    diff_points(diff, shapes, (struct tally){"radius", .width = 1},
                (size_t[]){BSB_POINT_RADIUS, BSB_POINT_RADIUS});
    diff_point_labels(diff, shapes);
    diff_properties(diff, shapes);
    return diff_json(diff, "meta", metas[SIDE_A], metas[SIDE_B], ignored);
}
