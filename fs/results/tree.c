#include "results/tree.h"

#include "results/runs.h"

/* about.c */
generate_fn generate_skipped, generate_run_info, generate_run_config, generate_run_summary;
/* rates.c, cells.c and raster.c */
generate_fn generate_rates, generate_run_cells, generate_raster;
/* spikes.c */
generate_fn generate_spikes, generate_spikes_parquet, generate_spike_report, generate_report_config;
/* signal_files.c */
list_fn list_devices, list_quantities;
generate_fn generate_signal_array, generate_channels;

bool list_results(struct scope *scope, const struct node *directory, const struct row *row,
                  struct listing *listing)
{
    if (scope->view->results)
        listing_add(listing, row, NULL, row->name);
    return true;
}

static bool list_skipped(struct scope *scope, const struct node *directory, const struct row *row,
                         struct listing *listing)
{
    g_autoptr(Runs) runs = runs_get(scope);
    if (runs && runs->skipped->len)
        listing_add(listing, row, NULL, row->name);
    return runs;
}

static bool list_runs(struct scope *scope, const struct node *directory, const struct row *row,
                      struct listing *listing)
{
    g_autoptr(Runs) runs = runs_get(scope);
    for (unsigned i = 0; runs && i < runs->runs->len; i++) {
        const struct run *run = runs->runs->pdata[i];
        listing_add(listing, row, run->name, run->name);
    }
    return runs;
}

static bool list_recorded_types(struct scope *scope, const struct node *directory,
                                const struct row *row, struct listing *listing)
{
    g_autoptr(Run) run = run_find(scope, directory->object);
    bsb_names types = run ? names_of(run->types) : (bsb_names){0};
    return run && listing_add_names(listing, row, &types);
}

static bool list_with_config(struct scope *scope, const struct node *directory,
                             const struct row *row, struct listing *listing)
{
    g_autoptr(Run) run = run_find(scope, directory->object);
    if (run && run->stored->config)
        listing_add(listing, row, NULL, row->name);
    return run;
}

static bool list_with_report(struct scope *scope, const struct node *directory,
                             const struct row *row, struct listing *listing)
{
    g_autoptr(Run) run = run_find(scope, directory->object);
    if (run && run->is_joined && run->types->len)
        listing_add(listing, row, NULL, row->name);
    return run;
}

static const struct row cells[] = {
    {.suffix = ".csv",
     .list = list_recorded_types,
     .binds = BINDS_KEY,
     .generate = generate_run_cells},
    {0},
};

static const struct row spikes[] = {
    {.suffix = ".csv",
     .list = list_recorded_types,
     .binds = BINDS_KEY,
     .generate = generate_spikes},
    {.suffix = ".parquet",
     .list = list_recorded_types,
     .binds = BINDS_KEY,
     .generate = generate_spikes_parquet},
    {0},
};

static const struct row device[] = {
    {"channels.csv", .generate = generate_channels},
    {"time_ms.npy", .generate = generate_signal_array},
    {.suffix = ".npy",
     .list = list_quantities,
     .binds = BINDS_KEY,
     .generate = generate_signal_array},
    {0},
};

static const struct row signals[] = {
    {.suffix = "", .list = list_devices, .binds = BINDS_KEY, .children = device},
    {0},
};

static const struct row run_folder[] = {
    {"cells", .children = cells},
    {"config.json", .list = list_with_config, .generate = generate_run_config},
    {"info.json", .generate = generate_run_info},
    {"plot.svg", .generate = generate_raster},
    {"rates.csv", .generate = generate_rates},
    {"signals", .children = signals},
    {"sonata_config.json", .list = list_with_report, .generate = generate_report_config},
    {"spikes", .children = spikes},
    {"spikes.h5", .list = list_with_report, .generate = generate_spike_report},
    {"summary.txt", .generate = generate_run_summary},
    {0},
};

const struct row results_tree[] = {
    {"skipped.txt", .list = list_skipped, .generate = generate_skipped},
    {.suffix = "", .list = list_runs, .binds = BINDS_OBJECT, .children = run_folder},
    {0},
};
