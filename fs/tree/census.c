#include "tree/census.h"

#include "view/content.h"

#include <inttypes.h>
#include <math.h>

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
        figures[TYPE_DENSITY] = (double)bounds->points / volume * UM3_PER_MM3;
}

static bool count_type(struct scope *scope, struct content *content, struct census_row *type,
                       struct dots *somata)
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
    describe_box(&somata->bounds, type->figures);
    return true;
}

static bool count_set(struct scope *scope, struct content *content, struct census *census,
                      struct census_row *set)
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    uint64_t count;
    bool stray = false;
    if (!content_yield(content, scope) ||
        !ASK(scope, bsb_connectivity_describe, set->names[0], &info))
        return false;
    set->names[1] = g_strdup(info->pre);
    set->names[2] = g_strdup(info->post);
    if (!ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = set->names[0]}, &count))
        return false;
    set->figures[SET_SYNAPSES] = (double)count;
    if (census->has_pairs && !pairs_count(scope, content, set, &stray))
        return false;
    if (stray)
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
    if (!ASK(scope, bsb_placement_list, &types) || !ASK(scope, bsb_connectivity_list, &tags))
        return false;
    g_array_set_size(census->somata, (unsigned)types->count);
    for (size_t i = 0; i < types->count; i++) {
        struct dots *somata = &g_array_index(census->somata, struct dots, i);
        somata->name = g_strdup(types->names[i]);
        if (!count_type(scope, content, add_row(census->types, types->names[i]), somata) &&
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
    /* No path begins with a slash. */
    g_autofree char *key = g_strdup_printf("/census %" PRIx64, content->source.version);
    g_autoptr(Census) cached = cache_get(scope->view->cache, key);
    if (cached && cached->has_pairs >= with_pairs)
        return g_steal_pointer(&cached);
    g_autoptr(Census) census = g_atomic_rc_box_new(struct census);
    *census = (struct census){array_of(sizeof(struct census_row), row_clear),
                              array_of(sizeof(struct census_row), row_clear),
                              array_of(sizeof(struct dots), dots_clear),
                              g_ptr_array_new_with_free_func(g_free), .has_pairs = with_pairs};
    if (!take(scope, content, census))
        return NULL;
    size_t bytes = (size_t)(census->types->len + census->sets->len) * ROW_BYTES;
    for (size_t i = 0; i < census->somata->len; i++) {
        const GArray *kept = g_array_index(census->somata, struct dots, i).kept;
        bytes += kept ? kept->len * sizeof(double[3]) : 0;
    }
    cache_put(scope->view->cache, key, census, bytes, (GDestroyNotify)census_unref);
    return g_steal_pointer(&census);
}
