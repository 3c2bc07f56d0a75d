#include "sonata/simulation.h"

#include "format/number.h"
#include "sonata/memo.h"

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
    AUTO_RESULT char *id = NULL;
    AUTO_RESULT bsb_file_info *info = NULL;
    g_autofree char *text = NULL;
    memo->free_value = (GDestroyNotify)cJSON_Delete;
    if (!ASK(scope, bsb_config_id, &id) || !ASK(scope, bsb_file_describe, id, &info) ||
        (info->size <= BSB_MAX_CONFIG_BYTES &&
         !((text = allocate(info->size + 1, 1)) &&
           ASK(scope, bsb_file_read, id, 0, info->size, text)))) {
        if (failed_on_damage())
            memo->value = cJSON_CreateString(failure_current()->message);
        return failed_on_damage() || failed_with(ENOENT);
    }
    g_autoptr(cJSON) config = text ? json_peek_exact(text) : NULL;
    if (!config)
        return (memo->value = cJSON_CreateString(text ? "it is not JSON" : "it is too large"));
    const cJSON *simulation = members(config, "simulations");
    while (simulation && !same(text_or(simulation, "simulator", ""), "nest"))
        simulation = simulation->next;
    memo->value =
        cJSON_DetachItemViaPointer((cJSON *)item(config, "simulations"), (cJSON *)simulation);
    memo->bytes = simulation ? info->size * PARSED_BYTES : 0;
    return true;
}

static void G_GNUC_PRINTF(2, 3) note(struct model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(model->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void note_value(struct model *model, const cJSON *value)
{
    const char *distribution = text_or(value, "distribution", NULL);
    if (distribution)
        note(model, "%s is left out: it is drawn from the distribution %s.", value->string,
             distribution);
    else
        note(model, "%s is left out: it is no finite number or text.", value->string);
}

static bool is_plain(const cJSON *value)
{
    for (const cJSON *element = value->child; element; element = element->next)
        if (!is_plain(element))
            return false;
    return !cJSON_IsObject(value) && !cJSON_IsNull(value);
}

static void add_param(struct model *model, const cJSON *value)
{
    if (is_plain(value))
        cJSON_AddItemToObject(model->params, value->string, cJSON_Duplicate(value, true));
    else
        note_value(model, value);
}

/* BSB takes digits in a string too, which is what YAML makes of 1e-3. */
static double real_of(struct model *model, const cJSON *value)
{
    double real;
    if (!is_given(value))
        return NAN;
    if ((cJSON_IsRaw(value) || cJSON_IsString(value)) &&
        real_parse(value->valuestring, strlen(value->valuestring), &real) && isfinite(real))
        return real;
    note_value(model, value);
    return NAN;
}

/* The first member that is about `name`, by its field `key` or else by its own name. */
static const cJSON *find_member(const cJSON *member, const char *key, const char *name)
{
    while (member && !same(text_or(member, key, member->string), name))
        member = member->next;
    return member;
}

static void read_cell(struct model *model, const cJSON *simulation, const char *type)
{
    const cJSON *cell = find_member(members(simulation, "cell_models"), "cell_type", type);
    if (!cJSON_IsObject(cell)) {
        note(model, "The simulation has no model for it.");
        return;
    }
    /* This default is BSB's own, as is that of a synapse. */
    model->name = g_strdup(text_or(cell, "model", "iaf_psc_alpha"));
    for (const cJSON *value = members(cell, "constants"); value; value = value->next)
        add_param(model, value);
    if (cJSON_GetArraySize(item(cell, "parameters")))
        note(model, "Its parameters, which BSB computes for each cell, are left out.");
    for (const cJSON *other = cell; (other = find_member(other->next, "cell_type", type));)
        note(model, "Its further model %s is left out.", other->string);
}

static void read_synapse(struct model *model, const cJSON *synapse)
{
    model->name = g_strdup(text_or(synapse, "model", "static_synapse"));
    for (const cJSON *value = synapse->child; value; value = value->next) {
        if (same(value->string, "weight"))
            model->weight = real_of(model, value);
        else if (same(value->string, "delay"))
            model->delay_ms = real_of(model, value);
        else if (same(value->string, "constants"))
            for (const cJSON *constant = members(synapse, "constants"); constant;
                 constant = constant->next)
                add_param(model, constant);
        else if (!same(value->string, "model") &&
                 (is_given(value) || !same(value->string, "receptor_type")))
            add_param(model, value);
    }
}

/* An edge has one type. A part of what BSB builds for it would pass for the whole, so it gets none
 * of that unless it can have all. */
static void read_connection(struct model *model, const cJSON *simulation, const char *tag)
{
    const cJSON *connection = find_member(members(simulation, "connection_models"), "tag", tag);
    const cJSON *list = item(connection, "synapses");
    /* Older versions of BSB have one synapse, and no list. */
    const cJSON *synapse = cJSON_IsArray(list) ? list->child : item(connection, "synapse");
    const char *why =
        !connection                                 ? NULL
        : find_member(connection->next, "tag", tag) ? "there are several, and an edge has one type"
        : is_given(item(connection, "rule")) ? "its rule has NEST make other connections than these"
        : is_given(item(connection, "model_strategy")) ? "its model_strategy is Python code"
        : cJSON_GetArraySize(list) > 1 ? "it has several synapses, and an edge has one type"
        : !cJSON_IsObject(synapse)     ? "it has no synapse"
                                       : NULL;
    if (!connection)
        note(model, "The simulation has no model for it.");
    else if (why)
        note(model, "Its model is left out: %s.", why);
    else
        read_synapse(model, synapse);
}

static void add_run(struct model *model, const char *key, const cJSON *value)
{
    double real = real_of(model, value);
    char digits[NUMBER_BYTES];
    *decimal_print(digits, real) = '\0';
    if (!isnan(real))
        cJSON_AddRawToObject(model->params, key, digits);
}

static void read_simulation(struct model *model, const cJSON *simulation, const char *unused)
{
    model->name = g_strdup(simulation->string);
    add_run(model, "dt", item(simulation, "resolution"));
    add_run(model, "tstop", item(simulation, "duration"));
    for (const cJSON *device = members(simulation, "devices"); device; device = device->next)
        note(model, "The device %s is left out.", device->string);
    const cJSON *module;
    cJSON_ArrayForEach(module, item(simulation, "modules")) if (cJSON_IsString(module))
        note(model, "The NEST module %s is left out: install it before you build the circuit.",
             module->valuestring);
}

typedef void reader_fn(struct model *model, const cJSON *simulation, const char *name);

static struct model *read_model(struct scope *scope, reader_fn *reader, const char *name)
{
    g_autoptr(Memo) memo = memo_get(scope, parse, NULL, "simulation");
    if (!memo)
        return NULL;
    const cJSON *simulation = memo->value;
    struct model *model = g_new(struct model, 1);
    *model = (struct model){NULL, cJSON_CreateObject(), NAN, NAN,
                            g_ptr_array_new_with_free_func(g_free)};
    if (cJSON_IsObject(simulation))
        reader(model, simulation, name);
    else if (simulation && reader == read_simulation)
        note(model, "The configuration cannot be read: %s.", simulation->valuestring);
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
