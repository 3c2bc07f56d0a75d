/* summary/: the census as CSV, as JSON, as text and as a picture. */
#include "tree/summary.h"

#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "format/printers/text.h"
#include "tree/census.h"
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
                     "z_min", "z_max", "box_density_per_mm3", NULL},
    1 << TYPE_CELLS | 1 << TYPE_WITH_MORPHOLOGY};

static const struct table set_table = {
    3,
    (const char *[]){"set", "pre", "post", "synapses", "pairs", "synapses_per_pair_mean",
                     "synapses_per_pair_sd", "convergence_mean", "convergence_sd",
                     "divergence_mean", "divergence_sd", "autapses", "pre_unconnected",
                     "post_unconnected", NULL},
    1 << SET_SYNAPSES | 1 << SET_PAIRS | 1 << SET_AUTAPSES | 1 << SET_PRE_UNCONNECTED |
        1 << SET_POST_UNCONNECTED};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them */
#define rows_each(row, rows)                                                                       \
    for (const struct census_row *row = (const void *)(rows)->data;                                \
         (size_t)((row) - (const struct census_row *)(rows)->data) < (rows)->len; (row)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- CSV and JSON ---- */

static void put_csv(GString *out, const struct table *table, const GArray *rows)
{
    for (const char *const *heading = table->headings; *heading; heading++)
        csv_put_text(out, *heading, heading[1] ? ',' : '\n');
    rows_each (row, rows) {
        for (size_t i = 0; i < table->names; i++)
            csv_put_text(out, row->names[i] ? row->names[i] : "", ',');
        for (size_t i = 0; table->headings[table->names + i]; i++)
            if (isnan(row->figures[i]))
                g_string_append_c(out, ',');
            else if (table->counts >> i & 1)
                csv_put_integer(out, (int64_t)row->figures[i], ',');
            else
                csv_put_decimal(out, row->figures[i], ',');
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

static void print_sets(GString *out, const struct census *census)
{
    put_csv(out, &set_table, census->sets);
}

static void print_json(GString *out, const struct census *census)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    add_json(cJSON_AddArrayToObject(json, "cell_types"), &type_table, census->types);
    add_json(cJSON_AddArrayToObject(json, "connectivity"), &set_table, census->sets);
    cJSON *notes = cJSON_AddArrayToObject(json, "notes");
    for (size_t i = 0; i < census->notes->len; i++)
        cJSON_AddItemToArray(notes, json_text(census->notes->pdata[i]));
    json_print(out, json);
}

/* ---- Text ---- */

enum style { NAME, COUNT, RANGE, SPREAD };

struct text_column {
    const char *heading;
    enum style style;
    size_t index; /* of the name, or of the first figure */
};

/* The sets take two tables, so that each fits a terminal. */
static const struct text_column type_text[] = {
    {"type", NAME, 0},
    {"cells", COUNT, TYPE_CELLS},
    {"with morphology", COUNT, TYPE_WITH_MORPHOLOGY},
    {"x (µm)", RANGE, TYPE_BOX},
    {"y (µm)", RANGE, TYPE_BOX + 2},
    {"z (µm)", RANGE, TYPE_BOX + 4},
    {"per mm³", COUNT, TYPE_DENSITY},
    {0},
};

static const struct text_column set_text[] = {
    {"set", NAME, 0},
    {"pre", NAME, 1},
    {"post", NAME, 2},
    {"synapses", COUNT, SET_SYNAPSES},
    {"pairs", COUNT, SET_PAIRS},
    {"autapses", COUNT, SET_AUTAPSES},
    {0},
};

static const struct text_column pair_text[] = {
    {"set", NAME, 0},
    {"synapses/pair", SPREAD, SET_PER_PAIR},
    {"convergence", SPREAD, SET_CONVERGENCE},
    {"divergence", SPREAD, SET_DIVERGENCE},
    {"unconnected pre", COUNT, SET_PRE_UNCONNECTED},
    {"post", COUNT, SET_POST_UNCONNECTED},
    {0},
};

static char *text_of(const struct census_row *row, const struct text_column *column)
{
    if (column->style == NAME)
        return g_strdup(row->names[column->index] ? row->names[column->index] : "-");
    const double *figures = row->figures + column->index;
    if (isnan(*figures))
        return g_strdup("-");
    if (column->style == RANGE)
        return g_strdup_printf("%.1f to %.1f", figures[0], figures[1]);
    if (column->style == SPREAD)
        return g_strdup_printf("%.2f ± %.2f", figures[0], figures[1]);
    /* Only a density is not a whole number. */
    return *figures > 1e15 || (*figures < 100 && *figures != round(*figures))
               ? g_strdup_printf("%.3g", *figures)
               : g_string_free(put_count(g_string_new(NULL), (uint64_t)round(*figures), NULL),
                               false);
}

static void put_text_table(GString *out, const struct text_column *columns, const GArray *rows)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    size_t count = 0;
    size_t names = 0;
    for (; columns[count].heading; count++) {
        g_ptr_array_add(fields, g_strdup(columns[count].heading));
        names += columns[count].style == NAME;
    }
    rows_each (row, rows)
        for (size_t i = 0; i < count; i++)
            g_ptr_array_add(fields, text_of(row, &columns[i]));
    if (rows->len)
        put_aligned(g_string_append_c(out, '\n'), fields, count, names);
}

/* Of the first figure, where it is known. */
static uint64_t total_of(const GArray *rows)
{
    uint64_t total = 0;
    rows_each (row, rows)
        total += isnan(row->figures[0]) ? 0 : (uint64_t)row->figures[0];
    return total;
}

#define DAMAGE_NOTE ", not counting what is damaged"

static void print_text(GString *out, const struct census *census)
{
    put_count(out, total_of(census->types), "cell");
    put_count(g_string_append(out, " of "), census->types->len, "type");
    put_count(g_string_append(out, ", "), total_of(census->sets), "synapse");
    put_count(g_string_append(out, " in "), census->sets->len, "set");
    g_string_append(out, census->damaged ? DAMAGE_NOTE "\n" : "\n");
    put_text_table(out, type_text, census->types);
    put_text_table(out, set_text, census->sets);
    put_text_table(out, pair_text, census->sets);
    for (size_t i = 0; i < census->notes->len; i++) {
        g_autofree char *valid = g_utf8_make_valid(census->notes->pdata[i], -1);
        g_autofree char *line = one_line(valid);
        g_string_append_printf(out, "%s%s\n", i ? "" : "\n", line);
    }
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

static void print_plot(GString *out, const struct census *census)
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

bool generate_set_table(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_sets, true});
}

bool generate_summary_text(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_text, true});
}

bool generate_summary_json(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_json, true});
}

bool generate_network_plot(struct scope *scope, const struct node *node, struct source *source)
{
    return generate(source, (struct summary_file){print_plot, false});
}
