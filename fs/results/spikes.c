/* A run's spikes in order: as CSV, as Parquet, and as a SONATA spike report. */
#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "results/run_file.h"
#include "sonata/hdf5.h"
#include "view/parquet_table.h"

enum { SPIKE_ID, SPIKE_TIME, SPIKE_COLUMNS };

/* The spikes of one type. */
struct spike_table {
    const struct recorded_cell *cells;
    struct spikes all;
};

/* One for each group, or for the one that the file is named after. */
static const struct spike_table *keep_tables(struct scope *scope, struct content *content)
{
    struct run_file *file = run_file_keep_activity(scope, content, true);
    if (!file)
        return NULL;
    const struct activity *activity = file->activity;
    size_t count = file->group ? 1 : activity->group_count;
    struct spike_table *tables = file->own = g_renew(struct spike_table, file->own, count + 1);
    file->free_own = g_free;
    for (size_t i = 0; i < count; i++)
        tables[i] = (struct spike_table){
            activity->cells,
            activity_spikes(activity, file->group ? file->group : &activity->groups[i], -INFINITY,
                            INFINITY)};
    return tables;
}

static bool load_ids(struct scope *scope, const struct node *node, const void *data, uint64_t first,
                     size_t count, void *ids)
{
    const struct spike_table *table = data;
    for (size_t i = 0; i < count; i++)
        ((int64_t *)ids)[i] = table->cells[table->all.spikes[first + i].cell].id;
    return true;
}

static bool load_times(struct scope *scope, const struct node *node, const void *data,
                       uint64_t first, size_t count, void *times)
{
    const struct spike_table *table = data;
    for (size_t i = 0; i < count; i++)
        memcpy((double *)times + i, &table->all.spikes[first + i].time_ms, sizeof(double));
    return true;
}

/* ---- CSV ---- */

static bool load_spikes(struct scope *scope, const struct node *node, const void *data,
                        uint64_t first, size_t count, void *spikes)
{
    const struct spike_table *table = data;
    return memcpy(spikes, table->all.spikes + first, count * sizeof(struct spike));
}

static bool print_spikes(const void *data, const void *rows, uint64_t first, size_t count,
                         GString *out)
{
    const struct spike_table *table = data;
    for (const struct spike *spike = rows; count--; spike++) {
        csv_put_integer(out, table->cells[spike->cell].id, ',');
        csv_put_decimal(out, spike->time_ms, '\n');
    }
    return true;
}

static bool render_csv(struct scope *scope, struct content *content, GString *out)
{
    const struct spike_table *table = keep_tables(scope, content);
    if (!table)
        return false;
    g_string_printf(source_add_bytes(&content->source), "%s,time_ms\n",
                    run_id_heading(run_file_of(content)->run));
    source_add_rows(&content->source, (struct rows){0, table->all.count, sizeof(struct spike),
                                                    load_spikes, table, .print = print_spikes});
    return true;
}

bool generate_spikes(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_csv);
}

/* ---- Parquet ---- */

static bool load_column(struct scope *scope, const struct node *node,
                        const struct parquet_table *table, size_t column, uint64_t first,
                        size_t count, int64_t *values)
{
    const struct run_file *file = table->data;
    return (column == SPIKE_ID ? load_ids : load_times)(scope, node, file->own, first, count,
                                                        values);
}

/* With these, a reader takes a window of time without the rest of the file. */
static bool bound_times(struct scope *scope, const struct column_chunk *chunk,
                        struct parquet_bounds *bounds)
{
    const struct spike_table *table = ((const struct run_file *)chunk->table->data)->own;
    double ends[] = {table->all.spikes[chunk->first].time_ms,
                     table->all.spikes[chunk->end - 1].time_ms};
    /* Parquet wants a zero to have the sign that widens the bounds. */
    ends[0] = ends[0] == 0 ? -0.0 : ends[0];
    ends[1] = ends[1] == 0 ? 0.0 : ends[1];
    return memcpy(bounds, ends, sizeof ends);
}

static bool render_parquet(struct scope *scope, struct content *content, GString *out)
{
    const struct column_spec columns[SPIKE_COLUMNS + 1] = {
        {run_id_heading(run_file_of(content)->run), .type = FIELD_INTEGER},
        {"time_ms", .type = FIELD_REAL},
    };
    const struct spike_table *spikes = keep_tables(scope, content);
    if (!spikes)
        return false;
    struct parquet_table *table = parquet_table_new(&content->source, load_column, bound_times);
    table->rows = spikes->all.count;
    parquet_name_columns(table, &(struct layout){.columns = columns}, (bsb_names){0});
    table->columns[SPIKE_TIME].is_bounded = true;
    return parquet_lay_out(&content->source);
}

bool generate_spikes_parquet(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_parquet);
}

/* ---- SONATA ---- */

/* The folder's listing is not asked again for a file that is open. */
static bool check_joined(const struct content *content)
{
    return run_file_of(content)->run->is_joined ||
           fail(ENOENT, "the run is not joined to the network");
}

static bool render_report(struct scope *scope, struct content *content, GString *out)
{
    const struct spike_table *tables = check_joined(content) ? keep_tables(scope, content) : NULL;
    if (!tables)
        return false;
    const struct activity *activity = run_file_of(content)->activity;
    g_autoptr(Hdf5) report = hdf5_new_report();
    for (size_t i = 0; i < activity->group_count; i++)
        hdf5_add_spikes(
            report, activity->groups[i].type,
            (struct rows){.count = tables[i].all.count, .load = load_ids, .data = &tables[i]},
            (struct rows){.load = load_times, .data = &tables[i]});
    return hdf5_finish(report, scope, &content->source);
}

bool generate_spike_report(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_report);
}

/* Readers find a report and its circuit through a simulation's configuration, which must have a
 * time step and a seed. */
static bool render_report_config(struct scope *scope, struct content *content, GString *out)
{
    const struct run *run = run_file_of(content)->run;
    double step_ms =
        json_number(cJSON_GetObjectItemCaseSensitive(run->provenance, "resolution_ms"));
    double seed = json_number(cJSON_GetObjectItemCaseSensitive(run->provenance, "seed"));
    g_autoptr(cJSON) config =
        cJSON_Parse("{\"network\": \"../../sonata/circuit_config.json\","
                    " \"output\": {\"output_dir\": \".\", \"spikes_file\": \"spikes.h5\","
                    " \"spikes_sort_order\": \"by_time\"}}");
    cJSON *settings = cJSON_AddObjectToObject(config, "run");
    cJSON_AddItemToObject(settings, "tstop", json_real(run->duration_ms));
    cJSON_AddItemToObject(settings, "dt", json_real(isfinite(step_ms) ? step_ms : 0));
    cJSON_AddItemToObject(settings, "random_seed",
                          json_integer(seed >= 0 && seed <= INT32_MAX ? (int64_t)seed : 0));
    json_print(out, config);
    return check_joined(content);
}

bool generate_report_config(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_report_config);
}
