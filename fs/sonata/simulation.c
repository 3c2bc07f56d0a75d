#include "sonata/simulation.h"

#include "format/number.h"
#include "view/config.h"
#include "view/memo.h"

#include <math.h>

/* What cJSON's items take, roughly, for each byte of text. */
enum { PARSED_BYTES = 8 };

static const cJSON *item(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *text_or(const cJSON *object, const char *key, const char *otherwise)
{
    const cJSON *value = item(object, key);
    return cJSON_IsString(value) ? value->valuestring : otherwise;
}

static bool is_given(const cJSON *value)
{
    return value && !cJSON_IsNull(value);
}

static const cJSON *members(const cJSON *object, const char *key)
{
    return cJSON_IsObject(item(object, key)) ? item(object, key)->child : NULL;
}

/* The value is the simulation, NULL if there is none, or a string that says why it is unknown. */
static bool parse(struct scope *scope, const void *question, struct memo *memo)
{
    g_autoptr(cJSON) config = NULL;
    size_t bytes = 0;
    memo->free_value = (GDestroyNotify)cJSON_Delete;
    if (!config_parse(scope, &config, &bytes))
        return false;
    if (cJSON_IsString(config))
        return (memo->value = g_steal_pointer(&config));
    const cJSON *simulation = members(config, "simulations");
    while (simulation && !same(text_or(simulation, "simulator", ""), "nest"))
        simulation = simulation->next;
    memo->value =
        cJSON_DetachItemViaPointer((cJSON *)item(config, "simulations"), (cJSON *)simulation);
    memo->bytes = simulation ? bytes * PARSED_BYTES : 0;
    return true;
}

static void G_GNUC_PRINTF(2, 3) note(struct model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(model->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* One reason is enough, but the reading goes on, so that the notes name them all. */
static void leave_out(struct model *model, const char *subject, const char *reason)
{
    model->state = MODEL_LEFT_OUT;
    note(model, "Its model is left out: %s %s.", subject, reason);
}

/* NaN if it is no number. BSB takes one in a string too, which is what YAML makes of 1e-3. But
 * BSB 8 makes a list of a string that has only digits. */
static double real_of(const cJSON *value)
{
    if (!cJSON_IsRaw(value) && !cJSON_IsString(value))
        return NAN;
    const char *text = value->valuestring;
    if (cJSON_IsString(value) && !text[strspn(text, "0123456789")])
        return NAN;
    double real;
    return real_parse(text, strlen(text), &real) ? real : NAN;
}

/* With a point, as NEST tells 1.0 from 1. JSON has no infinity, but this is read as one. */
static cJSON *json_decimal(double real)
{
    if (isinf(real))
        return cJSON_CreateRaw(real > 0 ? "1e999" : "-1e999");
    char digits[NUMBER_BYTES];
    *decimal_print(digits, real) = '\0';
    return cJSON_CreateRaw(digits);
}

/* Each of the next two gives what a parameter file holds for a value, or NULL if it cannot. */
typedef cJSON *convert_fn(const cJSON *value);

/* All that a synapse takes: BSB deals a list out to the connections. */
static cJSON *convert_scalar(const cJSON *value)
{
    double real = real_of(value);
    if (cJSON_IsBool(value) || (cJSON_IsRaw(value) && isfinite(real)))
        return cJSON_Duplicate(value, false);
    return isnan(real) ? NULL : json_decimal(real);
}

static cJSON *convert_any(const cJSON *value)
{
    if (cJSON_IsString(value) &&
        !real_parse(value->valuestring, strlen(value->valuestring), &(double){0}))
        return cJSON_Duplicate(value, false);
    if (!cJSON_IsArray(value))
        return convert_scalar(value);
    g_autoptr(cJSON) list = cJSON_CreateArray();
    for (const cJSON *element = value->child; element; element = element->next) {
        cJSON *converted = convert_any(element);
        if (!converted)
            return NULL;
        cJSON_AddItemToArray(list, converted);
    }
    return g_steal_pointer(&list);
}

static void leave_out_for(struct model *model, const cJSON *value)
{
    const char *distribution = text_or(value, "distribution", NULL);
    const char *strategy = text_or(value, "strategy", NULL);
    g_autofree char *reason =
        distribution ? g_strconcat("is drawn from the distribution ", distribution, NULL)
        : strategy   ? g_strconcat("is computed by the strategy ", strategy, NULL)
                     : g_strdup("is not a plain number");
    leave_out(model, value->string, reason);
}

static void add_param(struct model *model, const cJSON *value, convert_fn *convert)
{
    if (item(model->params, value->string)) {
        leave_out(model, value->string, "is given twice");
        return;
    }
    cJSON *converted = convert(value);
    if (!converted)
        leave_out_for(model, value);
    /* The name is taken either way. */
    cJSON_AddItemToObject(model->params, value->string, converted ? converted : cJSON_CreateNull());
}

/* To NEST, "constants" and "parameters" are the same. */
static bool is_block(const cJSON *member)
{
    return same(member->string, "constants") || same(member->string, "parameters");
}

static void add_block(struct model *model, const cJSON *block, convert_fn *convert)
{
    if (cJSON_IsObject(block)) {
        for (const cJSON *value = block->child; value; value = value->next)
            add_param(model, value, convert);
    } else if (block->child || block->valuestring) {
        leave_out(model, block->string, "is not a set of named values");
    }
}

/* The first member that is about `name`, by its field `key` or else by its own name. */
static const cJSON *find_member(const cJSON *member, const char *key, const char *name)
{
    while (member && !same(text_or(member, key, member->string), name))
        member = member->next;
    return member;
}

/* The set's entry in a collection of models, or NULL. */
static const cJSON *find_model(struct model *model, const cJSON *first, const char *key,
                               const char *name)
{
    const cJSON *found = find_member(first, key, name);
    if (!found) {
        note(model, "The simulation has no model for it, and runs without it.");
        return NULL;
    }
    model->state = MODEL_WHOLE;
    if (find_member(found->next, key, name))
        leave_out(model, "the simulation", "has several for it");
    if (cJSON_IsObject(found))
        return found;
    leave_out(model, found->string, "is not a set of named values");
    return NULL;
}

static void read_cell(struct model *model, const cJSON *simulation, const char *type)
{
    const cJSON *cell = find_model(model, members(simulation, "cell_models"), "cell_type", type);
    if (!cell)
        return;
    /* This default is BSB's own, as is that of a synapse. */
    model->name = g_strdup(text_or(cell, "model", "iaf_psc_alpha"));
    for (const cJSON *member = cell->child; member; member = member->next)
        if (is_block(member))
            add_block(model, member, convert_any);
}

/* Moves a parameter that SONATA has a column for. NaN if there is none. */
static double take_column(struct model *model, const char *name)
{
    g_autoptr(cJSON) value = cJSON_DetachItemFromObjectCaseSensitive(model->params, name);
    double real = real_of(value);
    if (is_given(value) && !isfinite(real))
        leave_out(model, name, "is not a finite number");
    return real;
}

static void read_synapse(struct model *model, const cJSON *synapse)
{
    model->name = g_strdup(text_or(synapse, "model", "static_synapse"));
    for (const cJSON *member = synapse->child; member; member = member->next)
        if (is_block(member))
            add_block(model, member, convert_scalar);
        else if (is_given(member) && !same(member->string, "model"))
            add_param(model, member, convert_scalar);
    if (!item(model->params, "weight"))
        leave_out(model, "its synapse", "has no weight");
    model->weight = take_column(model, "weight");
    model->delay_ms = take_column(model, "delay");
}

static void read_connection(struct model *model, const cJSON *simulation, const char *tag)
{
    const cJSON *connection =
        find_model(model, members(simulation, "connection_models"), "tag", tag);
    if (!connection)
        return;
    if (is_given(item(connection, "rule")))
        leave_out(model, "its rule", "has NEST make other connections than these");
    if (is_given(item(connection, "model_strategy")))
        leave_out(model, "its model_strategy", "is Python code");
    const cJSON *list = item(connection, "synapses");
    /* Older versions of BSB have one synapse, and no list. */
    const cJSON *synapse = cJSON_IsArray(list) ? list->child : item(connection, "synapse");
    if (cJSON_GetArraySize(list) > 1)
        leave_out(model, "it", "has several synapses, and an edge has one type");
    else if (!cJSON_IsObject(synapse))
        leave_out(model, "it", "has no synapse");
    else
        read_synapse(model, synapse);
}

static void add_run(struct model *model, const char *key, const cJSON *value)
{
    double real = real_of(value);
    if (isfinite(real))
        cJSON_AddItemToObject(model->params, key, json_decimal(real));
    else
        note(model, "Its %s is left out: the simulation has no number for it.", key);
}

static void read_simulation(struct model *model, const cJSON *simulation, const char *unused)
{
    model->state = MODEL_WHOLE;
    model->name = g_strdup(simulation->string);
    add_run(model, "dt", item(simulation, "resolution"));
    add_run(model, "tstop", item(simulation, "duration"));
    for (const cJSON *device = members(simulation, "devices"); device; device = device->next)
        note(model, "The device %s is left out.", device->string);
    for (const cJSON *hook = members(simulation, "after_prepare"); hook; hook = hook->next)
        note(model, "The hook %s is left out: it is Python code.", hook->string);
    const cJSON *module;
    cJSON_ArrayForEach(module, item(simulation, "modules")) if (cJSON_IsString(module))
        note(model, "The NEST module %s is left out: install it before you build the circuit.",
             module->valuestring);
}

static void drop_values(struct model *model)
{
    g_clear_pointer(&model->name, g_free);
    cJSON_Delete(model->params);
    model->params = cJSON_CreateObject();
    model->weight = model->delay_ms = NAN;
}

typedef void reader_fn(struct model *model, const cJSON *simulation, const char *name);

static struct model *read_model(struct scope *scope, reader_fn *reader, const char *name)
{
    g_autoptr(Memo) memo = memo_get(scope, parse, NULL, "simulation");
    if (!memo)
        return NULL;
    const cJSON *simulation = memo->value;
    struct model *model = g_new(struct model, 1);
    *model = (struct model){MODEL_NONE, NULL, cJSON_CreateObject(),
                            NAN,        NAN,  g_ptr_array_new_with_free_func(g_free)};
    if (cJSON_IsObject(simulation))
        reader(model, simulation, name);
    else if (simulation && reader == read_simulation)
        note(model, "The configuration cannot be read: %s.", simulation->valuestring);
    if (model->state == MODEL_LEFT_OUT)
        drop_values(model);
    return model;
}

struct model *model_of_type(struct scope *scope, const char *type)
{
    return read_model(scope, read_cell, type);
}

struct model *model_of_tag(struct scope *scope, const char *tag)
{
    return read_model(scope, read_connection, tag);
}

struct model *model_of_pairs(struct scope *scope, const char *tag)
{
    g_autoptr(Model) model = model_of_tag(scope, tag);
    if (!model || model->state == MODEL_WHOLE)
        return g_steal_pointer(&model);
    failure_set(ENOENT, "the circuit has no model for this set");
    return NULL;
}

struct model *model_of_simulation(struct scope *scope)
{
    return read_model(scope, read_simulation, NULL);
}

void model_free(struct model *model)
{
    g_free(model->name);
    cJSON_Delete(model->params);
    g_ptr_array_unref(model->notes);
    g_free(model);
}
