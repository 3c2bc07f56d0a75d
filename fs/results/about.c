/* skipped.txt, and a run's info.json, config.json and summary.txt. */
#include "results/about.h"

#include "format/printers/json.h"
#include "format/readers/json.h"
#include "results/rates.h"
#include "results/run_file.h"
#include "results/signals.h"

bool generate_skipped(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Runs) runs = runs_get(scope);
    GString *out = source_add_bytes(source);
    for (unsigned i = 0; runs && i < runs->skipped->len; i++)
        put_line(out, runs->skipped->pdata[i]);
    return runs;
}

/* What BSB has stored can hold NaN. */
static void print_strict(GString *out, const cJSON *json)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_print(text, json);
    json_put_strict(out, text->str);
}

static bool render_config(struct scope *scope, struct content *content, GString *out)
{
    const char *config = run_file_of(content)->run->stored->config;
    if (!config)
        return fail(ENOENT, "the run has no configuration");
    g_autoptr(cJSON) json = json_read(config);
    if (json)
        print_strict(out, json);
    return json || fail(EIO, "the run's configuration is no JSON");
}

bool generate_run_config(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_config);
}

/* ---- info.json ---- */

cJSON *run_json(const struct run *run)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "name", json_text(run->name));
    cJSON_AddItemToObject(json, "simulation", json_text(run->stored->name));
    cJSON_AddItemToObject(json, "file", json_text(run->file->path));
    cJSON_AddItemToObject(json, "duration_ms", json_real(run->duration_ms));
    cJSON_AddBoolToObject(json, "matches_network", run->matches);
    cJSON_AddBoolToObject(json, "joined", run->is_joined);
    cJSON_AddItemToObject(json, "reason", json_text(run->doubt));
    return json;
}

/* An entry for each device, kind and direction, whatever its ranks and checkpoints. */
static void add_trains(cJSON *list, const struct run *run)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < run->stored->train_count; i++) {
        const bsb_recording *train = run->stored->trains[i];
        if (!g_hash_table_add(
                seen, g_strdup_printf("%p %p %p", train->device, train->kind, train->direction)))
            continue;
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(list, entry);
        cJSON_AddItemToObject(entry, "device", json_text(train->device));
        cJSON_AddItemToObject(entry, "kind", json_text(train->kind));
        cJSON_AddItemToObject(entry, "direction", json_text(train->direction));
        cJSON_AddBoolToObject(entry, "shown", run_counts_train(run, train));
    }
}

static void add_signals(cJSON *list, const struct run *run)
{
    g_autoptr(GPtrArray) tables = signals_find(run);
    for (unsigned i = 0; i < tables->len; i++) {
        const struct signal_table *table = tables->pdata[i];
        for (unsigned k = 0; k < table->quantities->len; k++) {
            const struct quantity *quantity = table->quantities->pdata[k];
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddItemToArray(list, entry);
            cJSON_AddItemToObject(entry, "device", json_text(table->name));
            cJSON_AddItemToObject(entry, "quantity", json_text(quantity->name));
            cJSON_AddItemToObject(entry, "unit", json_text(quantity->unit));
            cJSON_AddItemToObject(entry, "interval_ms", json_real(table->interval_ms));
        }
    }
}

static bool render_info(struct scope *scope, struct content *content, GString *out)
{
    const struct run *run = run_file_of(content)->run;
    g_autoptr(cJSON) json = run_json(run);
    add_trains(cJSON_AddArrayToObject(json, "spike_trains"), run);
    add_signals(cJSON_AddArrayToObject(json, "signals"), run);
    cJSON_AddItemToObject(json, "provenance",
                          run->provenance ? cJSON_Duplicate(run->provenance, true)
                                          : cJSON_CreateNull());
    print_strict(out, json);
    return true;
}

bool generate_run_info(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_info);
}

/* ---- summary.txt ---- */

void run_put_totals(GString *out, const struct run *run, const GArray *rates)
{
    g_string_append_printf(out, "%s: ", run->name);
    if (run->trains->len)
        rates_put_totals(out, rates, run);
    else
        g_string_append(out, "no cell's spikes were recorded");
    if (isfinite(run->duration_ms))
        g_string_append_printf(out, " in %.10g ms", run->duration_ms);
}

char *run_describe_join(const struct run *run)
{
    if (!run->doubt)
        return NULL;
    if (run->is_joined)
        return g_strdup_printf("Joined to the network on trust: %s.", run->doubt);
    return g_strdup_printf("Not joined to the network, so without positions and labels: %s.%s",
                           run->doubt,
                           run->has_cells ? " -o trust_results joins it all the same." : "");
}

void run_put_text(GString *out, const struct run *run, const GArray *rates)
{
    g_autoptr(GString) totals = g_string_new(NULL);
    g_autofree char *join = run_describe_join(run);
    run_put_totals(totals, run, rates);
    put_line(out, totals->str);
    if (join)
        put_line(out, join);
    if (run->trains->len < run->stored->train_count)
        put_line(out,
                 "Its stimuli, and its spikes that are not those of whole cells, are left out.");
    rates_put_table(out, rates, run, put_aligned);
}

static bool render_summary(struct scope *scope, struct content *content, GString *out)
{
    const struct run *run = run_file_of(content)->run;
    g_autoptr(GArray) rates = rates_get(scope, content, run);
    if (rates)
        run_put_text(out, run, rates);
    return rates;
}

bool generate_run_summary(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_summary);
}
