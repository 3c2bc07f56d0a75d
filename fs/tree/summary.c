/* summary/: the census as CSV, as JSON and as a picture. */
#include "tree/summary.h"

#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "view/content.h"

#include <math.h>

/* A table's headings: those of the names, and then those of the figures. */
struct table {
    size_t names;
    const char *const *headings;
    unsigned counts; /* a bit for each figure that is a whole number */
};

static const struct table type_table = {
    1,
    (const char *[]){"type", "cells", "with_morphology", "x_min", "x_max", "y_min", "y_max",
                     "z_min", "z_max", "box_density_per_mm3", "partition_volume_mm3",
                     "density_per_mm3", "configured_density_per_mm3", NULL},
    1 << TYPE_CELLS | 1 << TYPE_WITH_MORPHOLOGY};

static const struct table label_table = {2, (const char *[]){"type", "label", "cells", NULL}, 1};

static const struct table set_table = {
    3,
    (const char *[]){"set", "pre", "post", "synapses", "pairs", "synapses_per_pair_mean",
                     "synapses_per_pair_sd", "convergence_mean", "convergence_sd",
                     "divergence_mean", "divergence_sd", "autapses", "pre_unconnected",
                     "post_unconnected", "probability", "reciprocity", NULL},
    1 << SET_SYNAPSES | 1 << SET_PAIRS | 1 << SET_AUTAPSES | 1 << SET_PRE_UNCONNECTED |
        1 << SET_POST_UNCONNECTED};

/* ---- CSV and JSON ---- */

static void put_csv(GString *out, const struct table *table, const GArray *rows)
{
    for (const char *const *heading = table->headings; *heading; heading++)
        csv_put_text(out, *heading, heading[1] ? ',' : '\n');
    rows_each (row, rows) {
        for (size_t i = 0; i < table->names; i++)
            csv_put_text(out, row->names[i] ? row->names[i] : "", ',');
        for (size_t i = 0; table->headings[table->names + i]; i++)
            if (table->counts >> i & 1 && !isnan(row->figures[i]))
                csv_put_integer(out, (int64_t)row->figures[i], ',');
            else
                csv_put_figure(out, row->figures[i], ',');
        out->str[out->len - 1] = '\n';
    }
}

static void add_json(cJSON *list, const struct table *table, const GArray *rows)
{
    rows_each (row, rows) {
        cJSON *object = cJSON_CreateObject();
        cJSON_AddItemToArray(list, object);
        for (size_t i = 0; i < table->names; i++)
            cJSON_AddItemToObject(object, table->headings[i], json_text(row->names[i]));
        for (size_t i = 0; table->headings[table->names + i]; i++)
            cJSON_AddItemToObject(object, table->headings[table->names + i],
                                  table->counts >> i & 1 && !isnan(row->figures[i])
                                      ? json_integer((int64_t)row->figures[i])
                                      : json_real(row->figures[i]));
    }
}

static void print_types(GString *out, const struct census *census)
{
    put_csv(out, &type_table, census->types);
}

static void print_labels(GString *out, const struct census *census)
{
    put_csv(out, &label_table, census->labels);
}

static void print_sets(GString *out, const struct census *census)
{
    put_csv(out, &set_table, census->sets);
}

static cJSON *census_json(const struct census *census)
{
    cJSON *json = cJSON_CreateObject();
    add_json(cJSON_AddArrayToObject(json, "cell_types"), &type_table, census->types);
    add_json(cJSON_AddArrayToObject(json, "connectivity"), &set_table, census->sets);
    add_json(cJSON_AddArrayToObject(json, "labels"), &label_table, census->labels);
    cJSON *notes = cJSON_AddArrayToObject(json, "notes");
    for (size_t i = 0; i < census->notes->len; i++)
        cJSON_AddItemToArray(notes, json_text(census->notes->pdata[i]));
    return json;
}

/* ---- The picture ---- */

/* A set can name a type that has no placement set, which is then added. */
static size_t index_of(GArray *types, GHashTable *indices, char *name)
{
    void *index;
    if (g_hash_table_lookup_extended(indices, name, NULL, &index))
        return GPOINTER_TO_SIZE(index);
    g_hash_table_insert(indices, name, GSIZE_TO_POINTER(types->len));
    return g_array_append_vals(types, &(struct dots){.name = name}, 1)->len - 1;
}

void plot_census(GString *out, const struct census *census)
{
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(struct dots));
    g_autoptr(GArray) projections = g_array_new(false, false, sizeof(struct projection));
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_append_vals(types, census->somata->data, census->somata->len);
    for (size_t i = 0; i < types->len; i++)
        g_hash_table_insert(indices, g_array_index(types, struct dots, i).name,
                            GSIZE_TO_POINTER(i));
    rows_each (set, census->sets) {
        if (!(set->figures[SET_SYNAPSES] > 0))
            continue;
        struct projection projection = {.synapses = (uint64_t)set->figures[SET_SYNAPSES]};
        projection.pre = index_of(types, indices, set->names[1]);
        projection.post = index_of(types, indices, set->names[2]);
        g_array_append_val(projections, projection);
    }
    plot_network(out, types, projections, census->damaged ? DAMAGE_NOTE : "");
}

/* ---- The files ---- */

struct summary_file {
    void (*print)(GString *out, const struct census *census);
    bool needs_pairs;
};

static bool render(struct scope *scope, struct content *content, GString *out)
{
    const struct summary_file *file = content->source.state;
    g_autoptr(Census) census = census_get(scope, content, file->needs_pairs);
    if (census)
        file->print(out, census);
    return census;
}

static bool generate(struct source *source, struct summary_file file)
{
    *(struct summary_file *)(source->state = g_new(struct summary_file, 1)) = file;
    source->free_state = g_free;
    source->render = render;
    return true;
}

bool generate_type_table(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_types, false});
}

bool generate_label_table(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_labels, false});
}

bool generate_set_table(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_sets, true});
}

static bool render_text(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Census) census = census_get(scope, content, true);
    if (census)
        print_summary_text(out, census);
    return census && put_runs_text(scope, content, out);
}

bool generate_summary_text(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_with_runs(scope, source, render_text);
}

static bool render_json(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Census) census = census_get(scope, content, true);
    g_autoptr(cJSON) json = census ? census_json(census) : NULL;
    if (!json || !add_runs_json(scope, content, json))
        return false;
    json_print(out, json);
    return true;
}

bool generate_summary_json(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_with_runs(scope, source, render_json);
}

bool generate_network_plot(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){plot_census, false});
}
