#include "census/census.h"

#include "census/degrees.h"
#include "census/kept.h"
#include "census/partitions.h"
#include "format/labels.h"
#include "view/config.h"

#include <math.h>
#include <stdlib.h>

enum { STEP_CELLS = 1 << 15, ROW_BYTES = 512 };
#define UM3_PER_MM3 1e9

static void row_clear(void *item)
{
    struct census_row *row = item;
    for (size_t i = 0; i < G_N_ELEMENTS(row->names); i++)
        g_free(row->names[i]);
}

static void census_clear(void *box)
{
    struct census *census = box;
    g_array_unref(census->types);
    g_array_unref(census->labels);
    g_array_unref(census->sets);
    g_array_unref(census->somata);
    g_ptr_array_unref(census->notes);
}

void census_unref(struct census *census)
{
    g_atomic_rc_box_release_full(census, census_clear);
}

static GArray *array_of(size_t size, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, true, (unsigned)size);
    g_array_set_clear_func(array, clear);
    return array;
}

static struct census_row *add_row(GArray *rows, const char *name)
{
    struct census_row row = {.names = {g_strdup(name)}};
    for (size_t i = 0; i < SET_FIGURES; i++)
        row.figures[i] = NAN;
    g_array_append_val(rows, row);
    return &g_array_index(rows, struct census_row, rows->len - 1);
}

/* A damaged set has no figures, which must not hide the others'. */
static bool pass_over(struct scope *scope, struct census *census, const char *name)
{
    if (!failed_on_damage())
        return false;
    view_log(scope->view, "summary", "%s", failure_current()->message);
    g_ptr_array_add(census->notes, g_strdup_printf("%s: %s", name, failure_current()->message));
    return census->damaged = true;
}

static void describe_box(const struct bounds *bounds, double *figures)
{
    double volume = 1;
    for (size_t k = 0; bounds->points && k < 3; k++) {
        figures[TYPE_BOX + 2 * k] = bounds->low[k];
        figures[TYPE_BOX + 2 * k + 1] = bounds->high[k];
        volume *= bounds->high[k] - bounds->low[k];
    }
    if (bounds->points && volume > 0)
        figures[TYPE_BOX_DENSITY] = (double)bounds->points / volume * UM3_PER_MM3;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct census_row *)a)->names[1],
                  ((const struct census_row *)b)->names[1]);
}

/* A cell counts for each of its labels. */
static void add_labels(GArray *rows, const char *type, const bsb_labelsets *sets,
                       const uint64_t *cells)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    size_t first = rows->len;
    for (size_t i = 0; i < sets->count; i++)
        for (size_t k = 0; cells[i] && k < sets->sets[i].labels.count; k++) {
            const char *label = sets->sets[i].labels.names[k];
            if (!g_hash_table_contains(indices, label)) {
                g_hash_table_insert(indices, (char *)label, GUINT_TO_POINTER(rows->len));
                struct census_row *row = add_row(rows, type);
                row->names[1] = g_strdup(label);
                row->figures[0] = 0;
            }
            size_t index = GPOINTER_TO_UINT(g_hash_table_lookup(indices, label));
            g_array_index(rows, struct census_row, index).figures[0] += (double)cells[i];
        }
    if (rows->len > first)
        qsort(&g_array_index(rows, struct census_row, first), rows->len - first,
              sizeof(struct census_row), compare_labels);
}

static bool count_labels(struct scope *scope, struct content *content, const char *type,
                         uint64_t count, GArray *rows)
{
    AUTO_RESULT bsb_labelsets *sets = NULL;
    if (!ASK(scope, bsb_placement_labelsets, type, &sets))
        return false;
    if (sets->count == 1 && !sets->sets->labels.count)
        return true;
    g_autofree int64_t *keys = g_new(int64_t, MIN(count, STEP_CELLS));
    g_autofree uint64_t *cells = g_new0(uint64_t, sets->count);
    for (uint64_t first = 0; first < count; first += STEP_CELLS) {
        size_t step = MIN(count - first, STEP_CELLS);
        if (!content_yield(content, scope) ||
            !ASK(scope, bsb_placement_read_labels, &(bsb_cells){.type = type}, first, step, keys))
            return false;
        for (size_t i = 0; i < step; i++) {
            const bsb_labelset *set = labels_find(sets, keys[i]);
            if (!set)
                return false;
            cells[set - sets->sets]++;
        }
    }
    add_labels(rows, type, sets, cells);
    return true;
}

static bool count_type(struct scope *scope, struct content *content, struct census *census,
                       struct census_row *type, struct dots *somata)
{
    bsb_cells cells = {.type = type->names[0]};
    uint64_t count;
    uint64_t with_morphology = 0;
    if (!ASK(scope, bsb_placement_count, &cells, &count))
        return false;
    g_autofree double *positions = g_new(double, 3 * MIN(count, STEP_CELLS));
    g_autofree int64_t *indices = g_new(int64_t, MIN(count, STEP_CELLS));
    for (uint64_t first = 0; first < count; first += STEP_CELLS) {
        size_t step = MIN(count - first, STEP_CELLS);
        content_progress(content, cells.type, first, count);
        if (!content_yield(content, scope) ||
            !ASK(scope, bsb_placement_read_positions, &cells, first, step, positions) ||
            !ASK(scope, bsb_placement_read_morphologies, &cells, first, step, indices))
            return false;
        for (size_t i = 0; i < step; i++) {
            dots_add(somata, positions + 3 * i);
            with_morphology += indices[i] >= 0;
        }
    }
    type->figures[TYPE_CELLS] = (double)count;
    type->figures[TYPE_WITH_MORPHOLOGY] = (double)with_morphology;
    if (type->figures[TYPE_VOLUME] > 0)
        type->figures[TYPE_DENSITY] = (double)count / type->figures[TYPE_VOLUME];
    describe_box(&somata->bounds, type->figures);
    return count_labels(scope, content, cells.type, count, census->labels);
}

/* Of positive whole numbers. */
struct moments {
    uint64_t count, sum, squares;
};

static void moments_add(struct moments *moments, uint64_t value, uint64_t times)
{
    moments->count += value ? times : 0;
    moments->sum += value * times;
    moments->squares += value * value * times;
}

static void moments_give(const struct moments *moments, double *mean_and_deviation)
{
    if (!moments->count)
        return;
    long double mean = (long double)moments->sum / moments->count;
    mean_and_deviation[0] = (double)moments->sum / (double)moments->count;
    mean_and_deviation[1] =
        (double)sqrtl(fmaxl((long double)moments->squares / moments->count - mean * mean, 0));
}

static void describe_pairs(const struct degrees *degrees, double *figures)
{
    const struct wiring *wiring = &degrees->wiring;
    struct moments per_pair = {0};
    for (size_t i = 0; i < degrees->by_synapses->len; i++)
        moments_add(&per_pair, i, g_array_index(degrees->by_synapses, uint64_t, i));
    moments_give(&per_pair, figures + SET_PER_PAIR);
    for (size_t end = 0; end < ENDS; end++) {
        struct moments partners = {0};
        for (uint64_t id = 0; id < wiring->cells[end]; id++)
            moments_add(&partners, degrees->of_cells[end][id].partners, 1);
        moments_give(&partners, figures + (end == PRE ? SET_DIVERGENCE : SET_CONVERGENCE));
        figures[SET_PRE_UNCONNECTED + end] = (double)(wiring->cells[end] - partners.count);
    }
    figures[SET_PAIRS] = (double)per_pair.count;
    figures[SET_AUTAPSES] = (double)degrees->autapses;
    if (wiring_possible_pairs(wiring) > 0)
        figures[SET_PROBABILITY] =
            (double)(per_pair.count - degrees->self_pairs) / wiring_possible_pairs(wiring);
    figures[SET_RECIPROCITY] = degrees->reciprocity;
}

static bool count_set(struct scope *scope, struct content *content, struct census *census,
                      struct census_row *set)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    uint64_t count;
    if (!content_yield(content, scope) ||
        !ASK(scope, bsb_connectivity_describe, set->names[0], &info))
        return false;
    set->names[1] = g_strdup(info->pre);
    set->names[2] = g_strdup(info->post);
    if (!ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = set->names[0]}, &count))
        return false;
    set->figures[SET_SYNAPSES] = (double)count;
    if (!census->has_pairs)
        return true;
    g_autoptr(Degrees) degrees = degrees_get(scope, content, set->names[0], true);
    if (!degrees)
        return false;
    if (!degrees->stray)
        describe_pairs(degrees, set->figures);
    else
        g_ptr_array_add(census->notes,
                        g_strdup_printf("%s: it connects cells that do not exist, so its pairs are "
                                        "not counted. bsbfs check says where.",
                                        set->names[0]));
    return true;
}

static bool take(struct scope *scope, struct content *content, struct census *census)
{
    AUTO_RESULT bsb_names *types = NULL;
    AUTO_RESULT bsb_names *tags = NULL;
    g_autoptr(cJSON) config = NULL;
    if (!ASK(scope, bsb_placement_list, &types) || !ASK(scope, bsb_connectivity_list, &tags) ||
        !config_parse(scope, &config, NULL))
        return false;
    g_array_set_size(census->somata, (unsigned)types->count);
    for (size_t i = 0; i < types->count; i++) {
        struct dots *somata = &g_array_index(census->somata, struct dots, i);
        somata->name = g_strdup(types->names[i]);
        struct census_row *type = add_row(census->types, types->names[i]);
        partitions_measure(config, types->names[i], &type->figures[TYPE_VOLUME],
                           &type->figures[TYPE_CONFIGURED_DENSITY]);
        if (!count_type(scope, content, census, type, somata) &&
            !pass_over(scope, census, types->names[i]))
            return false;
    }
    for (size_t i = 0; i < tags->count; i++)
        if (!count_set(scope, content, census, add_row(census->sets, tags->names[i])) &&
            !pass_over(scope, census, tags->names[i]))
            return false;
    return true;
}

struct census *census_get(struct scope *scope, struct content *content, bool with_pairs)
{
    g_autofree char *key = kept_key(content, "census", "");
    g_autoptr(Census) cached = cache_get(scope->view->memos, key);
    if (cached && cached->has_pairs >= with_pairs)
        return g_steal_pointer(&cached);
    g_autoptr(Census) census = g_atomic_rc_box_new(struct census);
    *census = (struct census){array_of(sizeof(struct census_row), row_clear),
                              array_of(sizeof(struct census_row), row_clear),
                              array_of(sizeof(struct census_row), row_clear),
                              array_of(sizeof(struct dots), dots_clear),
                              g_ptr_array_new_with_free_func(g_free),
                              .has_pairs = with_pairs};
    if (!take(scope, content, census))
        return NULL;
    size_t bytes =
        (size_t)(census->types->len + census->labels->len + census->sets->len) * ROW_BYTES;
    for (size_t i = 0; i < census->somata->len; i++) {
        const GArray *kept = g_array_index(census->somata, struct dots, i).kept;
        bytes += kept ? kept->len * sizeof(double[3]) : 0;
    }
    cache_put(scope->view->memos, key, census, bytes, (GDestroyNotify)census_unref);
    return g_steal_pointer(&census);
}
