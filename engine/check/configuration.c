/* The active configuration: against what BSB requires of one, and against the sets. */
#include "check/checker.h"

#include "base/json.h"
#include "base/names.h"
#include "base/util.h"
#include "resource/common/members.h"
#include "resource/connectivity/connectivity.h"
#include "resource/files/files.h"
#include "resource/placement/placement.h"
#include "scope/recognize.h"

/* ---- What BSB 7 and 8 need to open a network. What only a strategy or a simulator knows of its
 * own settings is not here. ---- */

enum form { FORM_ANY, FORM_OBJECT, FORM_NUMBER, FORM_TEXT, FORM_NAMES };

struct rule {
    const char *name; /* "*" stands for every member */
    enum form form;
    bool (*is_required)(struct json parent);
    const struct rule *members; /* ends in one without a name */
    const char *among[2];       /* the sections whose members a text or a list names */
};

static bool always(struct json parent)
{
    return true;
}

static bool unless_entity(struct json type)
{
    return !json_truth(json_member(type, "entity"));
}

static bool text_begins(struct json value, const char *start)
{
    return json_is(value, '"') && strncmp(value.start + 1, start, strlen(start)) == 0;
}

/* One that imports its cells from a source, or is not BSB's own, may do without. */
static bool in_usual_strategy(struct json strategy)
{
    return text_begins(json_member(strategy, "strategy"), "bsb.") &&
           !json_member(strategy, "source").start;
}

static bool in_layer(struct json partition)
{
    struct json type = json_member(partition, "type");
    return !type.start || text_begins(type, "layer\"");
}

#define RULES(...) .members = ((const struct rule[]){__VA_ARGS__, {0}})
#define EACH(...) RULES({"*", FORM_OBJECT, always, RULES(__VA_ARGS__)})

static const struct rule hemitype[] = {
    {"cell_types", FORM_NAMES, always, .among = {"cell_types"}},
    {0},
};

static const struct rule sections[] = {
    {"storage", FORM_OBJECT, always, RULES({"engine", FORM_TEXT, .is_required = always})},
    {"network", FORM_OBJECT, always,
     RULES({"x", FORM_NUMBER, .is_required = always}, {"y", FORM_NUMBER, .is_required = always},
           {"z", FORM_NUMBER, .is_required = always})},
    {"regions", FORM_OBJECT,
     EACH({"children", FORM_NAMES, always, .among = {"partitions", "regions"}})},
    {"partitions", FORM_OBJECT, always, EACH({"thickness", FORM_NUMBER, .is_required = in_layer})},
    {"cell_types", FORM_OBJECT, always,
     EACH({"spatial", FORM_OBJECT, unless_entity,
           RULES({"radius", .form = FORM_NUMBER}, {"count", .form = FORM_NUMBER},
                 {"relative_to", FORM_TEXT, .among = {"cell_types"}})})},
    {"placement", FORM_OBJECT, always,
     EACH({"strategy", FORM_TEXT, .is_required = always},
          {"cell_types", FORM_NAMES, in_usual_strategy, .among = {"cell_types"}},
          {"partitions", FORM_NAMES, in_usual_strategy, .among = {"partitions"}},
          {"depends_on", FORM_NAMES, .among = {"placement"}})},
    {"connectivity", FORM_OBJECT, always,
     EACH({"strategy", FORM_TEXT, .is_required = always},
          {"presynaptic", FORM_OBJECT, in_usual_strategy, .members = hemitype},
          {"postsynaptic", FORM_OBJECT, in_usual_strategy, .members = hemitype},
          {"depends_on", FORM_NAMES, .among = {"connectivity"}})},
    {"after_placement", FORM_OBJECT, EACH({"strategy", FORM_TEXT, .is_required = always})},
    {"after_connectivity", FORM_OBJECT, EACH({"strategy", FORM_TEXT, .is_required = always})},
    {"simulations", FORM_OBJECT, EACH({"simulator", FORM_TEXT, .is_required = always})},
    {.name = "name"},
    {.name = "components"},
    {.name = "packages"},
    {.name = "morphologies"},
    {.name = "files"},
    {.name = "rng"},
    {0},
};

struct survey {
    struct check *check;
    const char *path;
    struct json root;
    struct map *sections; /* the sorted bsb_names of its members, by a section's name */
};

static const bsb_names *names_in(struct survey *survey, const char *section)
{
    bsb_names *names = map_find_text(survey->sections, section);
    if (names || !(names = map_require_text(survey->sections, section)))
        return names;
    struct json members = json_member(survey->root, section);
    for (struct json_item item = {0}; json_is(members, '{') && json_next(members, &item);) {
        const char *name = json_string(names, item.key);
        if (!name || !names_add(names, names, name))
            return NULL;
    }
    names_sort(names);
    return names;
}

static bool report(struct survey *survey, bsb_severity severity, const char *expected,
                   const char *found)
{
    return check_flaws(survey->check, say(survey->check, "%s %s", expected, found), 1,
                       (bsb_finding){severity, "configuration", survey->path, expected, found});
}

static bool check_name(struct survey *survey, const struct rule *rule, const char *place,
                       struct json value)
{
    struct check *check = survey->check;
    const char *name =
        json_is(value, '"') ? json_string(check->call.scratch, value) : say(check, "%s", "");
    for (size_t i = 0; name && i < COUNT_OF(rule->among) && rule->among[i]; i++) {
        const bsb_names *known = names_in(survey, rule->among[i]);
        if (!known || names_contain(known, name))
            return known != NULL;
    }
    return name && report(survey, BSB_FAULT, say(check, "one of %s in %s", rule->among[0], place),
                          say(check, "'%s'", name));
}

static bool has_form(struct json value, enum form form)
{
    /* BSB also takes a number in quotes. */
    const char *digits = value.start + json_is(value, '"');
    return form == FORM_OBJECT   ? json_is(value, '{')
           : form == FORM_TEXT   ? json_is(value, '"')
           : form == FORM_NAMES  ? json_is(value, '[')
           : form == FORM_NUMBER ? strchr("+-.0123456789NI", *digits) != NULL
                                 : true;
}

static bool check_members(struct survey *survey, const struct rule *rules, const char *prefix,
                          struct json object);

static bool check_value(struct survey *survey, const struct rule *rule, const char *place,
                        struct json parent, struct json value)
{
    static const char *const nouns[] = {[FORM_OBJECT] = "an object",
                                        [FORM_NUMBER] = "a number",
                                        [FORM_TEXT] = "a text",
                                        [FORM_NAMES] = "a list of names"};
    struct check *check = survey->check;
    bool is_absent = !value.start || json_is(value, 'n');
    if (!place || (is_absent && !(rule->is_required && rule->is_required(parent))))
        return place != NULL;
    if (is_absent || !has_form(value, rule->form))
        return report(survey, BSB_FAULT, say(check, "%s as %s", nouns[rule->form], place),
                      is_absent ? "none" : "another value");
    if (rule->members)
        return check_members(survey, rule->members, say(check, "%s.", place), value);
    if (!rule->among[0] || rule->form == FORM_TEXT)
        return !rule->among[0] || check_name(survey, rule, place, value);
    for (struct json_item item = {0}; json_next(value, &item);)
        if (!check_name(survey, rule, place, item.value))
            return false;
    return true;
}

static bool check_members(struct survey *survey, const struct rule *rules, const char *prefix,
                          struct json object)
{
    struct check *check = survey->check;
    bool ok = prefix != NULL;
    if (strcmp(rules->name, "*") != 0) {
        for (const struct rule *rule = rules; ok && rule->name; rule++)
            ok = check_value(survey, rule, say(check, "%s%s", prefix, rule->name), object,
                             json_member(object, rule->name));
        return ok;
    }
    for (struct json_item item = {0}; ok && json_next(object, &item);) {
        const char *name = json_string(check->call.scratch, item.key);
        ok = name &&
             check_value(survey, rules, say(check, "%s%s", prefix, name), object, item.value);
    }
    return ok;
}

/* BSB refuses these, but a later one may know them. */
static bool note_unknown_sections(struct survey *survey)
{
    struct check *check = survey->check;
    for (struct json_item item = {0}; json_next(survey->root, &item);) {
        const char *name = json_string(check->call.scratch, item.key);
        const struct rule *rule = sections;
        while (name && rule->name && strcmp(rule->name, name) != 0)
            rule++;
        if (!name || (!rule->name && !report(survey, BSB_NOTE, "only sections that BSB knows",
                                             say(check, "'%s'", name))))
            return false;
    }
    return true;
}

/* ---- The sets ---- */

static bool report_type(struct check *check, bsb_severity severity, const char *path,
                        const char *type, uint64_t count)
{
    const char *set_path = member_path(&check->call, &placement_sets, type);
    const char *former = set_path ? check_former_path(check, set_path) : NULL;
    /* Cells may come before their type does. */
    if (!former && severity == BSB_NOTE)
        count = 0;
    return set_path &&
           check_flaws(check, say(check, "%d %s", severity, former ? former : set_path), count,
                       (bsb_finding){severity, "type", path, "a cell type of the configuration",
                                     say(check, "'%s'", type)});
}

/* BSB passes over cells of a type that it does not know, but fails on their connections. */
static bool compare_types(struct check *check, const bsb_names *types)
{
    struct call *call = &check->call;
    const bsb_names *placed = members_of(call, &placement_sets);
    for (size_t i = 0; placed && i < placed->count; i++) {
        const char *type = placed->names[i];
        if (names_contain(types, type))
            continue;
        struct placement *set = placement_get(call, type);
        const struct placed_chunk *filled = NULL;
        if ((!set || !placement_find_filled(call, set, &(struct touch){0}, &filled)) &&
            !check_is_damage(check))
            return false;
        if (!report_type(check, BSB_NOTE, member_path(call, &placement_sets, type), type,
                         filled != NULL))
            return false;
    }
    const bsb_names *tags = members_of(call, &connectivity_sets);
    for (size_t i = 0; tags && i < tags->count; i++) {
        const struct connectivity *set = connectivity_get(call, tags->names[i]);
        for (enum end end = END_PRE; set && end <= END_POST; end++)
            if (!names_contain(types, set->types[end]) &&
                !report_type(check, BSB_FAULT, say(check, "%s@%s", set->path, end ? "post" : "pre"),
                             set->types[end], 1))
                return false;
    }
    return true;
}

static bool load(struct check *check, const struct stored_file *file, struct json *root)
{
    if (file->info.size > BSB_MAX_CONFIG_BYTES)
        return fail(BSB_ELIMIT, "it is over %d MiB", BSB_MAX_CONFIG_BYTES >> 20);
    char *text = pool_array(check->pool, file->info.size + 1, 1);
    return text && blob_read(check->call.h5, &file->blob, 0, file->info.size, text) &&
           json_parse_object(text, "it", BSB_ECORRUPT, root);
}

static bool check_active(struct check *check, const char *id)
{
    const struct stored_file *file = file_get(&check->call, id);
    struct survey survey = {check, .sections = map_new(check->pool, sizeof(bsb_names))};
    if (!file || !survey.sections)
        return false;
    survey.path = file->path;
    if (!load(check, file, &survey.root))
        return check_blame(check, "configuration", file->path, "a JSON object");
    const bsb_names *types = names_in(&survey, "cell_types");
    return types && check_members(&survey, sections, "", survey.root) &&
           note_unknown_sections(&survey) && compare_types(check, types);
}

static bool check_configuration(struct check *check)
{
    static const char expected[] = "one active configuration";
    bsb_names active;
    if (!files_find_active(&check->call, &active))
        return check_is_damage(check);
    if (active.count == 0)
        return (!check->flaws && holds_only_morphologies(h5_file(check->call.h5))) ||
               check_flaws(check, "none", 1,
                           (bsb_finding){BSB_NOTE, "configuration", check->path, expected, "none"});
    if (active.count > 1)
        return check_fault(check, "configuration", check->path, expected,
                           say(check, "%zu: '%s', '%s'%s", active.count, active.names[0],
                               active.names[1], active.count > 2 ? " and more" : ""));
    return check_active(check, active.names[0]);
}

const struct task configuration_task = {.run = check_configuration};
