#include "results/rates.h"

#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "results/cells.h"
#include "results/run_file.h"

enum { STEP_CELLS = 1 << 14 };

/* Of some numbers. The squares are those of their distances from the mean, by Chan's update. */
struct spread {
    double count, sum, squares;
};

static void spread_join(struct spread *into, struct spread other)
{
    if (other.count == 0 || isnan(other.sum))
        return;
    double gap = into->count > 0 ? other.sum / other.count - into->sum / into->count : 0;
    into->squares +=
        other.squares + gap * gap * into->count * other.count / (into->count + other.count);
    into->sum += other.sum;
    into->count += other.count;
}

struct rate_row {
    char *type, *label; /* the label is NULL for the whole type */
    uint64_t recorded, spikes;
    struct spread rate_hz, isi_ms; /* of each cell's rate, and of its mean interval */
};

static void row_clear(void *item)
{
    struct rate_row *row = item;
    g_free(row->type);
    g_free(row->label);
}

static void row_join(struct rate_row *into, const struct rate_row *other)
{
    into->recorded += other->recorded;
    into->spikes += other->spikes;
    spread_join(&into->rate_hz, other->rate_hz);
    spread_join(&into->isi_ms, other->isi_ms);
}

static void row_add(struct rate_row *row, const struct recorded_cell *cell)
{
    row_join(row, &(struct rate_row){.recorded = 1,
                                     .spikes = cell->spikes,
                                     .rate_hz = {1, cell_rate_hz(cell), 0},
                                     .isi_ms = {1, cell_isi_mean_ms(cell), 0}});
}

static struct rate_row *row_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, struct rate_row, index);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct rate_row *)a)->label, ((const struct rate_row *)b)->label);
}

/* A cell counts for each of its labels. The empty one could not be told from the whole type. */
static void add_labels(GArray *rows, const char *type, const bsb_labelsets *sets,
                       const struct rate_row *of_sets)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    size_t first = rows->len;
    for (size_t i = 0; i < sets->count; i++)
        for (size_t k = 0; of_sets[i].recorded && k < sets->sets[i].labels.count; k++) {
            const char *label = sets->sets[i].labels.names[k];
            if (!*label)
                continue;
            if (!g_hash_table_contains(indices, label)) {
                g_hash_table_insert(indices, (char *)label, GUINT_TO_POINTER(rows->len));
                g_array_append_vals(
                    rows, &(struct rate_row){g_strdup(type), .label = g_strdup(label)}, 1);
            }
            row_join(row_at(rows, GPOINTER_TO_UINT(g_hash_table_lookup(indices, label))),
                     &of_sets[i]);
        }
    qsort(row_at(rows, first), rows->len - first, sizeof(struct rate_row), compare_labels);
}

static bool count_labels(struct scope *scope, struct content *content,
                         const struct cell_group *group, GArray *rows)
{
    AUTO_RESULT bsb_labelsets *sets = NULL;
    if (!ASK(scope, bsb_placement_labelsets, group->type, &sets))
        return false;
    g_autofree struct rate_row *of_sets = g_new0(struct rate_row, sets->count);
    g_autofree int64_t *labels = g_new(int64_t, STEP_CELLS);
    for (size_t first = 0; first < group->count; first += STEP_CELLS) {
        size_t count = MIN(group->count - first, STEP_CELLS);
        if (!content_yield(content, scope) ||
            !group_load(scope, group, sets, first, count, NULL, labels))
            return false;
        for (size_t i = 0; i < count; i++)
            row_add(&of_sets[labels[i]], &group->cells[first + i]);
    }
    add_labels(rows, group->type, sets, of_sets);
    return true;
}

GArray *rates_get(struct scope *scope, struct content *content, const struct run *run)
{
    g_autoptr(Activity) activity = activity_for(scope, content, run, false);
    if (!activity)
        return NULL;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct rate_row));
    g_array_set_clear_func(rows, row_clear);
    for (size_t i = 0; i < activity->group_count; i++) {
        const struct cell_group *group = &activity->groups[i];
        struct rate_row whole = {g_strdup(group->type), .recorded = group->unnamed,
                                 .rate_hz.count = (double)group->unnamed};
        for (size_t k = 0; k < group->count; k++)
            row_add(&whole, &group->cells[k]);
        g_array_append_val(rows, whole);
        if (run->is_joined && !count_labels(scope, content, group, rows))
            return NULL;
    }
    return g_steal_pointer(&rows);
}

/* ---- As files show them ---- */

enum { FIGURES = 4 };
static const char *const figure_names[FIGURES] = {"rate_hz_mean", "rate_hz_sd", "isi_ms_mean",
                                                  "isi_ms_sd"};

static double figure_of(const struct rate_row *row, size_t index)
{
    const struct spread *spread = index < 2 ? &row->rate_hz : &row->isi_ms;
    return spread->count == 0 ? NAN
           : index % 2        ? sqrt(spread->squares / spread->count)
                              : spread->sum / spread->count;
}

static bool render_csv(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(GArray) rows = rates_get(scope, content, run_file_of(content)->run);
    g_string_append(out, "type,label,recorded,spikes,");
    for (size_t k = 0; k < FIGURES; k++)
        csv_put_text(out, figure_names[k], k + 1 < FIGURES ? ',' : '\n');
    for (size_t i = 0; rows && i < rows->len; i++) {
        const struct rate_row *row = row_at(rows, i);
        csv_put_text(out, row->type, ',');
        csv_put_text(out, row->label ? row->label : "", ',');
        csv_put_integer(out, (int64_t)row->recorded, ',');
        csv_put_integer(out, (int64_t)row->spikes, ',');
        for (size_t k = 0; k < FIGURES; k++)
            csv_put_figure(out, figure_of(row, k), k + 1 < FIGURES ? ',' : '\n');
    }
    return rows;
}

bool generate_rates(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_csv);
}

cJSON *rates_json(const GArray *rates)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < rates->len; i++) {
        const struct rate_row *row = row_at(rates, i);
        cJSON *object = cJSON_CreateObject();
        cJSON_AddItemToArray(list, object);
        cJSON_AddItemToObject(object, "type", json_text(row->type));
        cJSON_AddItemToObject(object, "label", json_text(row->label));
        cJSON_AddItemToObject(object, "recorded", json_integer((int64_t)row->recorded));
        cJSON_AddItemToObject(object, "spikes", json_integer((int64_t)row->spikes));
        for (size_t k = 0; k < FIGURES; k++)
            cJSON_AddItemToObject(object, figure_names[k], json_real(figure_of(row, k)));
    }
    return list;
}

void rates_put_table(GString *out, const GArray *rates, const struct run *run, table_fn *put)
{
    const char *const headings[] = {run_names_cells(run) ? "type" : "device",
                                    "label",
                                    "recorded",
                                    "spikes",
                                    "rate (Hz)",
                                    "interval (ms)"};
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        g_ptr_array_add(fields, g_strdup(headings[i]));
    for (size_t i = 0; i < rates->len; i++) {
        const struct rate_row *row = row_at(rates, i);
        g_ptr_array_add(fields, g_strdup(row->type));
        g_ptr_array_add(fields, g_strdup(row->label ? row->label : "-"));
        g_ptr_array_add(fields, count_text(row->recorded));
        g_ptr_array_add(fields, count_text(row->spikes));
        for (size_t k = 0; k < FIGURES; k += 2)
            g_ptr_array_add(fields, isnan(figure_of(row, k))
                                        ? g_strdup("-")
                                        : g_strdup_printf("%.2f ± %.2f", figure_of(row, k),
                                                          figure_of(row, k + 1)));
    }
    if (rates->len)
        put(g_string_append_c(out, '\n'), fields, G_N_ELEMENTS(headings), 2);
}

void rates_put_totals(GString *out, const GArray *rates, const struct run *run)
{
    struct rate_row all = {0};
    for (size_t i = 0; i < rates->len; i++)
        if (!row_at(rates, i)->label)
            row_join(&all, row_at(rates, i));
    put_count(out, all.spikes, "spike");
    put_count(g_string_append(out, " of "), all.recorded,
              run_names_cells(run) ? "recorded cell" : "node");
}
