/* NAME.swc and points.csv. */
#include "edit/importer.h"
#include "format/printers/swc.h"

#include <math.h>

static bool check_unused(struct import *import, struct scope *scope)
{
    return ASK(scope, bsb_morphology_check_unused, import->node->object) || failed_with(ENOENT);
}

struct target {
    struct import *import;
    struct scope *scope;
};

static bool save(const bsb_morphology *morphology, void *user)
{
    const struct target *target = user;
    struct import *import = target->import;
    const char *name = import->node->object;
    AUTO_RESULT char *old = NULL;
    if (!ASK(target->scope, bsb_morphology_meta, name, &old) && !failed_with(ENOENT) &&
        !failed_on_damage())
        return false;
    const char *meta = old ? old : import->inherited ? import->inherited->meta : NULL;
    return check_unused(import, target->scope) &&
           ASK(target->scope, bsb_morphology_save, name, morphology, meta,
               BSB_OVERWRITE | import->options.flags);
}

static bool print(const bsb_morphology *morphology, void *text)
{
    swc_print(text, morphology);
    return true;
}

/* Whether importing the SWC that the tree shows of `old` would give `new`. */
static bool is_own_swc(const bsb_morphology *old, const bsb_morphology *new)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) new_text = g_string_new(NULL);
    struct swc_reader reader;
    swc_reader_init(&reader);
    swc_print(text, old);
    swc_print(new_text, new);
    bool read = lines_feed(&reader.lines, text->str, text->len) && lines_finish(&reader.lines) &&
                swc_reader_build(&reader, print, g_string_truncate(text, 0));
    swc_reader_clear(&reader);
    return read && g_string_equal(text, new_text);
}

/* Those labels and properties that SWC cannot say. */
static char *names_beyond_swc(const bsb_morphology *morphology)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_hash_table_add(seen, "tags");
    for (size_t i = 0; i < G_N_ELEMENTS(swc_type_labels); i++)
        g_hash_table_add(seen, (char *)swc_type_labels[i]);
    for (size_t i = 0; i <= morphology->labelsets.count; i++) {
        const bsb_names *some =
            i ? &morphology->labelsets.sets[i - 1].labels : &morphology->properties;
        for (size_t k = 0; k < some->count; k++)
            if (!g_str_has_prefix(some->names[k], "tag_") &&
                g_hash_table_add(seen, (char *)some->names[k]))
                g_ptr_array_add(names, (char *)some->names[k]);
    }
    g_ptr_array_add(names, NULL);
    return g_strjoinv(", ", (char **)names->pdata);
}

/* A copy of all of morphologies/ brings each one twice: as its directory, and as SWC with less. */
static bool save_swc(const bsb_morphology *morphology, void *user)
{
    const struct target *target = user;
    const struct import *import = target->import;
    AUTO_RESULT bsb_morphology *old = NULL;
    if (!ASK(target->scope, bsb_morphology_load, import->node->object, &old) &&
        !failed_with(ENOENT) && !failed_on_damage())
        return false;
    if (old && !import->options.is_exact && is_own_swc(old, morphology))
        return check_unused(target->import, target->scope);
    g_autofree char *lost = old && !import->options.is_exact ? names_beyond_swc(old) : NULL;
    if (lost && *lost)
        return fail(EINVAL,
                    "SWC cannot hold what the morphology has (%s); edit its points.csv, or drop "
                    "those with bsbfs put --replace",
                    lost);
    if (import->swc.width > SWC_FIELDS)
        view_log(import->view, import->node->path,
                 "warning: SWC has %d columns, and the others are not stored; points.csv takes any",
                 SWC_FIELDS);
    return save(morphology, user);
}

static bool store_swc(struct import *import, struct scope *scope)
{
    return swc_reader_build(&import->swc, save_swc, &(struct target){import, scope});
}

const struct importer swc_importer = {.start = check_unused, .store = store_swc};

/* A row with no point and no place stands for a branch that has no points. */
static bool is_point(const double *row)
{
    return !isnan(row[POINT_NUMBER]) || !isnan(row[POINT_X]) || !isnan(row[POINT_X + 1]) ||
           !isnan(row[POINT_X + 2]);
}

static bool check_row(struct import *import, double *row)
{
    if (import->spool.rows == MAX_MORPHOLOGY_POINTS)
        return fail(EINVAL, "a morphology has at most %d points", MAX_MORPHOLOGY_POINTS);
    if (isnan(row[POINT_BRANCH]) || isnan(row[POINT_PARENT]))
        return fail(EINVAL, "a point needs a branch and a parent_branch, which is -1 for a root");
    if (row[POINT_PARENT] < -1 || row[POINT_PARENT] >= row[POINT_BRANCH])
        return fail(EINVAL, "the parent_branch must be an earlier branch, or -1");
    return !is_point(row) ||
           !(isnan(row[POINT_X]) || isnan(row[POINT_X + 1]) || isnan(row[POINT_X + 2])) ||
           fail(EINVAL, "a point needs x, y and z");
}

static bool place_on_branch(const double *row, GArray *branches, int64_t *start)
{
    bsb_branch *branch =
        branches->len ? &g_array_index(branches, bsb_branch, branches->len - 1) : NULL;
    if (row[POINT_BRANCH] == branches->len) {
        *start = branch ? branch->end : 0;
        g_array_append_vals(branches, &(bsb_branch){*start, (int64_t)row[POINT_PARENT]}, 1);
        branch = &g_array_index(branches, bsb_branch, branches->len - 1);
    } else if (!branch || row[POINT_BRANCH] != branches->len - 1) {
        return fail(EINVAL, "branches must count up from 0, and %u is next", branches->len);
    }
    if (branch->parent != (int64_t)row[POINT_PARENT])
        return fail(EINVAL, "the branch has another parent_branch on an earlier line");
    if (!isnan(row[POINT_NUMBER]) && (int64_t)row[POINT_NUMBER] != branch->end - *start)
        return fail(EINVAL,
                    "a branch's points must count up from 0, and %" G_GINT64_FORMAT " is next",
                    branch->end - *start);
    branch->end += is_point(row);
    return true;
}

static bool store_points(struct import *import, struct scope *scope)
{
    struct spool *spool = &import->spool;
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    for (size_t i = POINT_KEYS; i < sheet_width(import->sheet); i++)
        g_ptr_array_add(properties, sheet_column(import->sheet, i)->name);
    size_t width = BSB_POINT_PROPERTIES + properties->len;
    g_autofree double *points = allocate(spool->rows, width * sizeof *points);
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(bsb_branch));
    struct text_numbers labels;
    text_numbers_init(&labels);
    size_t count = 0;
    int64_t start = 0;
    bool ok = points;
    for (uint64_t i = 0; ok && i < spool->rows; i++) {
        const double *row = spool_row(spool, i);
        ok = place_on_branch(row, branches, &start) || fail_at_line(spool_line(spool, row));
        memcpy(points + count * width, row + POINT_X, width * sizeof *points);
        points[count * width + BSB_POINT_LABELS] =
            (double)text_number(&labels, import_text(import, row, POINT_LABELS));
        count += is_point(row);
    }
    ok = ok &&
         save(&(bsb_morphology){count, points, branches->len, (const bsb_branch *)branches->data,
                                text_numbers_labelsets(&labels), names_of(properties)},
              &(struct target){import, scope});
    text_numbers_clear(&labels);
    return ok;
}

const struct importer points_importer = {&point_columns, check_unused, check_row,
                                         .store = store_points};
