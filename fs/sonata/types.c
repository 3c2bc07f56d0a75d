/* The files that give a simulator its models: the type tables, and the parameters that they name. A
 * table has one row, and no column for what is not known. */
#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "sonata/circuit.h"
#include "sonata/simulation.h"
#include "sonata/tree.h"

#include <math.h>

struct table {
    GString *headings, *row;
};

static void add_field(struct table *table, const char *heading, const char *field)
{
    const char *space = table->headings->len ? " " : "";
    /* A space parts the fields, where other tables have a comma. */
    const char *quote = *field != '"' && strchr(field, ' ') ? "\"" : "";
    g_string_append_printf(table->headings, "%s%s", space, heading);
    g_string_append_printf(table->row, "%s%s%s%s", space, quote, field, quote);
}

static void add_text(struct table *table, const char *heading, const char *text)
{
    g_autofree char *field = csv_field(text);
    add_field(table, heading, field);
}

/* With a point, or pandas would hand NEST an integer. */
static void add_real(struct table *table, const char *heading, double value)
{
    char digits[NUMBER_BYTES];
    *decimal_print(digits, value) = '\0';
    if (!isnan(value))
        add_field(table, heading, digits);
}

static struct table begin(struct source *source, const char *id_heading, const char *name)
{
    struct table table;
    table.headings = source_add_bytes(source);
    table.row = source_add_bytes(source);
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, type_id_of(name));
    add_field(&table, id_heading, id);
    add_text(&table, "population", name);
    return table;
}

static void add_model(struct table *table, const char *template, const char *name)
{
    g_autofree char *folder = file_name_of(name);
    g_autofree char *params = g_strconcat("./", folder, "/" PARAMS_FILE, NULL);
    add_text(table, "model_template", template);
    add_text(table, "dynamics_params", params);
}

static bool finish(struct table *table)
{
    g_string_append_c(table->headings, '\n');
    g_string_append_c(table->row, '\n');
    return true;
}

bool generate_node_types(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Model) model = model_of_type(scope, node->object);
    if (!model)
        return false;
    struct table table = begin(source, "node_type_id", node->object);
    add_text(&table, "pop_name", node->object);
    if (model->state == MODEL_WHOLE) {
        g_autofree char *template = g_strconcat("nest:", model->name, NULL);
        add_field(&table, "model_type", model_types[NODES_POINT]);
        add_model(&table, template, node->object);
    }
    return finish(&table);
}

/* It has no model, as BSB's is for a pair of cells, and does something else at each synapse. */
bool generate_edge_types(struct scope *scope, const struct node *node, struct source *source)
{
    struct table table = begin(source, "edge_type_id", node->object);
    return finish(&table);
}

/* It has no weight, which differs from pair to pair. */
bool generate_pair_types(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Model) model = model_of_pairs(scope, node->object);
    if (!model)
        return false;
    struct table table = begin(source, "edge_type_id", node->object);
    add_model(&table, model->name, node->object);
    add_real(&table, "delay", model->delay_ms);
    return finish(&table);
}

bool generate_node_params(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Model) model = model_of_type(scope, node->object);
    if (model)
        json_print(source_add_bytes(source), model->params);
    return model;
}

bool generate_edge_params(struct scope *scope, const struct node *node, struct source *source)
{
    g_autoptr(Model) model = model_of_tag(scope, node->object);
    if (model)
        json_print(source_add_bytes(source), model->params);
    return model;
}
