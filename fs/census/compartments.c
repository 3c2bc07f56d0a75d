#include "census/compartments.h"

#include "format/labels.h"
#include "format/morphology.h"
#include "view/content.h"

enum { STEP_ROWS = 4096, TASK_ROWS = 64 * STEP_ROWS };
enum { AT_SOMA_POSITION, AT_UNKNOWN };

/* A morphology. One that does not exist has no branches. */
struct shape {
    bool is_loaded;
    size_t branches;
    int64_t *starts;  /* of each branch among the points, and their end */
    uint32_t *labels; /* of each point */
};

struct compartments {
    uint64_t cells;
    int64_t *shape_of; /* each cell, or -1 */
    size_t shape_count;
    struct shape *shapes;
    GPtrArray *labels;
    GHashTable *indices; /* of the labels */
};

void compartments_free(struct compartments *compartments)
{
    for (size_t i = 0; i < compartments->shape_count; i++) {
        g_free(compartments->shapes[i].starts);
        g_free(compartments->shapes[i].labels);
    }
    g_free(compartments->shapes);
    g_free(compartments->shape_of);
    g_hash_table_unref(compartments->indices);
    g_ptr_array_unref(compartments->labels);
    g_free(compartments);
}

static uint32_t index_of(struct compartments *compartments, const char *label)
{
    void *index;
    if (g_hash_table_lookup_extended(compartments->indices, label, NULL, &index))
        return GPOINTER_TO_UINT(index);
    char *own = g_strdup(label);
    g_hash_table_insert(compartments->indices, own, GUINT_TO_POINTER(compartments->labels->len));
    g_ptr_array_add(compartments->labels, own);
    return compartments->labels->len - 1;
}

static bool load_shape(struct scope *scope, struct compartments *compartments, const char *name,
                       struct shape *shape)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    shape->is_loaded = true;
    if (!ASK(scope, bsb_morphology_load, name, &morphology))
        return failed_with(ENOENT);
    const bsb_labelsets *sets = &morphology->labelsets;
    g_autofree uint32_t *label_of_set = g_new(uint32_t, sets->count);
    for (size_t i = 0; i < sets->count; i++) {
        g_autofree char *label = labels_join(sets->sets[i].labels);
        label_of_set[i] = index_of(compartments, label);
    }
    shape->branches = morphology->branch_count;
    shape->starts = g_new(int64_t, shape->branches + 1);
    for (size_t branch = 0; branch <= shape->branches; branch++)
        shape->starts[branch] = branch_start(morphology, branch);
    shape->labels = g_new(uint32_t, morphology->point_count);
    for (size_t row = 0; row < morphology->point_count; row++) {
        int64_t key = (int64_t)morphology_point(morphology, (int64_t)row)[BSB_POINT_LABELS];
        shape->labels[row] = label_of_set[bsb_labelsets_find(sets, key) - sets->sets];
    }
    return true;
}

struct compartments *compartments_new(struct scope *scope, const bsb_cells *cells, uint64_t first,
                                      uint64_t count)
{
    g_autoptr(Compartments) compartments = g_new(struct compartments, 1);
    *compartments = (struct compartments){count, .labels = g_ptr_array_new_with_free_func(g_free),
                                          .indices = g_hash_table_new(g_str_hash, g_str_equal)};
    index_of(compartments, "(soma position)");
    index_of(compartments, "(unknown)");
    if (!count)
        return g_steal_pointer(&compartments);
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(scope, bsb_placement_morphologies, cells, &names) ||
        !(compartments->shape_of = allocate(count, sizeof *compartments->shape_of)) ||
        !ASK(scope, bsb_placement_read_morphologies, cells, first, count, compartments->shape_of))
        return NULL;
    compartments->shapes = g_new0(struct shape, names->count);
    compartments->shape_count = names->count;
    for (uint64_t cell = 0; cell < count; cell++) {
        int64_t index = compartments->shape_of[cell];
        if (index >= 0 && !compartments->shapes[index].is_loaded &&
            !load_shape(scope, compartments, names->names[index], &compartments->shapes[index]))
            return NULL;
    }
    return g_steal_pointer(&compartments);
}

static uint32_t find(const struct compartments *compartments, bsb_location at)
{
    if ((uint64_t)at.cell >= compartments->cells)
        return AT_UNKNOWN;
    if (at.branch == -1)
        return AT_SOMA_POSITION;
    if (compartments->shape_of[at.cell] < 0)
        return AT_UNKNOWN;
    const struct shape *shape = &compartments->shapes[compartments->shape_of[at.cell]];
    if ((uint64_t)at.branch >= shape->branches)
        return AT_UNKNOWN;
    const int64_t *start = &shape->starts[at.branch];
    return at.point >= 0 && at.point < start[1] - start[0] ? shape->labels[start[0] + at.point]
                                                           : AT_UNKNOWN;
}

const char *compartments_label(const struct compartments *compartments, bsb_location location)
{
    return compartments->labels->pdata[find(compartments, location)];
}

/* ---- Counts by label ---- */

static void label_count_clear(void *item)
{
    g_free(((struct label_count *)item)->label);
}

static int compare_counts(const void *first, const void *second)
{
    const struct label_count *a = first;
    const struct label_count *b = second;
    return same(a->of, b->of) ? strcmp(a->label, b->label) : strcmp(b->of, a->of);
}

struct pass {
    struct content *content;
    struct wiring wiring;
    struct compartments *ends[ENDS];
    _Atomic uint64_t *synapses[ENDS]; /* by label */
    _Atomic uint64_t next_row;
};

static void pass_clear(struct pass *pass)
{
    wiring_clear(&pass->wiring);
    for (size_t end = 0; end < ENDS; end++) {
        g_clear_pointer(&pass->ends[end], compartments_free);
        g_free((void *)pass->synapses[end]);
    }
}

typedef struct pass Pass;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

static bool count_rows(const struct pass *pass, uint64_t first, uint64_t *const synapses[ENDS])
{
    SCOPE(scope);
    g_autofree bsb_location *ends = g_new(bsb_location, (size_t)ENDS * STEP_ROWS);
    if (!content_enter(pass->content, &scope))
        return false;
    for (uint64_t last = MIN(first + TASK_ROWS, pass->wiring.synapses); first < last;
         first += STEP_ROWS) {
        size_t step = MIN(last - first, STEP_ROWS);
        if (!ASK(&scope, bsb_connectivity_read, &(bsb_connections){.tag = pass->wiring.tag}, first,
                 step, ends, ends + STEP_ROWS))
            return false;
        for (size_t i = 0; i < step; i++)
            for (size_t end = 0; end < ENDS; end++)
                synapses[end][find(pass->ends[end], ends[end * STEP_ROWS + i])]++;
    }
    return true;
}

static bool work(void *user, unsigned thread, const _Atomic bool *failed)
{
    struct pass *pass = user;
    uint64_t rows = pass->wiring.synapses;
    g_autofree uint64_t *pre = g_new0(uint64_t, pass->ends[PRE]->labels->len);
    g_autofree uint64_t *post = g_new0(uint64_t, pass->ends[POST]->labels->len);
    uint64_t *const synapses[ENDS] = {pre, post};
    for (uint64_t first;
         !*failed && (first = atomic_fetch_add(&pass->next_row, TASK_ROWS)) < rows;) {
        if (!thread)
            content_progress(pass->content, pass->wiring.tag, first, rows);
        if (!count_rows(pass, first, synapses))
            return false;
    }
    for (size_t end = 0; end < ENDS; end++)
        for (size_t i = 0; i < pass->ends[end]->labels->len; i++)
            pass->synapses[end][i] += synapses[end][i];
    return true;
}

GArray *compartments_count(struct scope *scope, struct content *content, const char *tag)
{
    g_auto(Pass) pass = {.content = content};
    if (!wiring_open(scope, tag, &pass.wiring))
        return NULL;
    for (size_t end = 0; end < ENDS; end++) {
        bsb_cells cells = {.type = pass.wiring.types[end]};
        if (!(pass.ends[end] = compartments_new(scope, &cells, 0, pass.wiring.cells[end])))
            return NULL;
        pass.synapses[end] = g_malloc0_n(pass.ends[end]->labels->len, sizeof(uint64_t));
    }
    if (!content_share_out(content, scope, threads_for(pass.wiring.synapses / TASK_ROWS), work,
                           &pass))
        return NULL;
    GArray *counts = g_array_new(false, false, sizeof(struct label_count));
    g_array_set_clear_func(counts, label_count_clear);
    for (size_t end = 0; end < ENDS; end++)
        for (size_t i = 0; i < pass.ends[end]->labels->len; i++) {
            if (!pass.synapses[end][i])
                continue;
            struct label_count row = {end == PRE ? "pre" : "post",
                                      g_strdup(pass.ends[end]->labels->pdata[i]),
                                      pass.synapses[end][i]};
            g_array_append_val(counts, row);
        }
    g_array_sort(counts, compare_counts);
    return counts;
}
