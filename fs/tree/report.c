/* summary/report.html: the summary on one page, with no script and no outside file. */
#include "census/compartments.h"
#include "census/placed_cell.h"
#include "format/printers/html.h"
#include "format/printers/text.h"
#include "format/readers/json.h"
#include "tree/summary.h"
#include "view/config.h"
#include "view/content.h"

/* A model can have a morphology for each cell, and a traced one makes a large picture. */
enum { MORPHOLOGY_BYTES = 1500000 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:64em;"
    "margin:2em auto;padding:0 1em}\n"
    "h1,h2,p,.name{overflow-wrap:anywhere}\n"
    "h1{margin-bottom:0}h2{margin-top:2em;border-bottom:1px solid #bbb}h2{break-after:avoid}\n"
    "nav a{margin-right:1em;color:#0072b2}\n"
    "table{border-collapse:collapse;margin:1em 0;font-size:.87em;"
    "font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.2em .7em;text-align:right;vertical-align:top}td{white-space:nowrap}\n"
    "th{border-bottom:1px solid #555;vertical-align:bottom}tbody tr:nth-child(even){"
    "background:#f3f5f7}\n"
    ".name{text-align:left;white-space:normal;min-width:2.5em}\n"
    "svg{display:block;max-width:100%;height:auto}svg,table,tr,section{break-inside:avoid}\n"
    "section{display:flex;flex-wrap:wrap;gap:0 1em;align-items:flex-start;margin:1em 0}\n"
    "section table{max-width:24em;margin-top:3em}\n"
    "@media print{body{font-size:9pt;margin:0;max-width:none}nav{display:none}"
    "th,td{padding:.15em .4em}section svg{max-width:66%}section table{max-width:31%}}\n"
    "</style>\n";

struct report {
    struct scope *scope;
    struct content *content;
    const struct census *census;
    GString *out;
};

static GPtrArray *fields_new(const char *const *headings)
{
    GPtrArray *fields = g_ptr_array_new_with_free_func(g_free);
    while (*headings)
        g_ptr_array_add(fields, g_strdup(*headings++));
    return fields;
}

static void add_count(GPtrArray *fields, uint64_t count)
{
    g_ptr_array_add(fields, count_text(count));
}

/* What is damaged must not hide the rest. */
static bool pass_over(const struct report *report, const char *name)
{
    if (!failed_on_damage())
        return false;
    g_autofree char *note = g_strdup_printf("%s: %s", name, failure_current()->message);
    html_put(report->out, "p", note);
    return true;
}

static bool put_types(const struct report *report)
{
    put_tables(report->out, report->census, OF_TYPES, html_put_table);
    html_put(report->out, "p",
             "A density is the cells of a type over the volume of its partitions. "
             "A figure that cannot be known is a dash.");
    put_tables(report->out, report->census, OF_LABELS, html_put_table);
    rows_each (type, report->census->types)
        if (!plot_type(report->scope, report->content, type->names[0], report->out) &&
            !pass_over(report, type->names[0]))
            return false;
    return true;
}

static bool put_set(const struct report *report, const char *tag)
{
    g_autoptr(GArray) counts = compartments_count(report->scope, report->content, tag);
    if (!counts || !plot_set(report->scope, report->content, tag, report->out))
        return false;
    g_autoptr(GPtrArray) fields = fields_new((const char *[]){"end", "label", "synapses", NULL});
    for (size_t i = 0; i < counts->len; i++) {
        const struct label_count *row = &g_array_index(counts, struct label_count, i);
        g_ptr_array_add(fields, g_strdup(row->of));
        g_ptr_array_add(fields, g_strdup(*row->label ? row->label : "(no label)"));
        add_count(fields, row->count);
    }
    if (counts->len)
        html_put_table(report->out, fields, 3, 2);
    return true;
}

static bool put_sets(const struct report *report)
{
    put_tables(report->out, report->census, OF_SETS, html_put_table);
    html_put(report->out, "p",
             "Means and standard deviations leave out the unconnected cells, which the histograms "
             "show at 0. Probability and reciprocity leave out a cell's synapses on itself.");
    rows_each (set, report->census->sets) {
        g_string_append(report->out, "<section>\n");
        if (!put_set(report, set->names[0]) && !pass_over(report, set->names[0]))
            return false;
        g_string_append(report->out, "</section>\n");
    }
    return true;
}

static bool put_morphologies(const struct report *report)
{
    AUTO_RESULT bsb_names *names = NULL;
    if (!ASK(report->scope, bsb_morphology_list, &names))
        return false;
    size_t shown = 0;
    for (size_t start = report->out->len;
         shown < names->count && report->out->len - start < MORPHOLOGY_BYTES; shown++) {
        AUTO_RESULT bsb_morphology *morphology = NULL;
        if (!content_yield(report->content, report->scope))
            return false;
        if (load_morphology(report->scope, names->names[shown], &morphology))
            plot_morphology(report->out, morphology, names->names[shown]);
        else if (!pass_over(report, names->names[shown]))
            return false;
    }
    g_autoptr(GString) note = put_count(g_string_new("These are the first "), shown, NULL);
    put_count(g_string_append(note, " of "), names->count, NULL);
    if (!shown || shown < names->count)
        html_put(report->out, "p", shown ? g_string_append_c(note, '.')->str : "There are none.");
    return true;
}

/* Adds a row of the table, and draws the chunks that hold anything. It sorts the counts. */
static void describe_filling(GPtrArray *fields, struct bars *bars, GArray *counts)
{
    g_array_sort(counts, compare_uint64);
    const uint64_t *sorted = (const uint64_t *)counts->data;
    size_t last = counts->len - 1;
    if (!counts->len)
        return;
    g_ptr_array_add(fields, g_strdup(bars->across));
    add_count(fields, counts->len);
    add_count(fields, sorted[0]);
    add_count(fields, sorted[last / 2]);
    add_count(fields, sorted[last]);
    bars_begin(bars, sorted[last]);
    for (size_t i = 0; i <= last; i++)
        bars_add(bars, sorted[i], 1);
}

static bool put_chunks(const struct report *report)
{
    struct bars charts[] = {{"Cells", "cells in a chunk", .up = "chunks"},
                            {"Outgoing synapses", "synapses from a chunk", .up = "chunks"}};
    g_autoptr(GPtrArray) fields =
        fields_new((const char *[]){"", "chunks", "least", "median", "most", NULL});
    g_autoptr(GArray) cells = census_count_by_chunk(report->scope, report->census, false);
    g_autoptr(GArray) synapses =
        cells ? census_count_by_chunk(report->scope, report->census, true) : NULL;
    if (!synapses)
        return false;
    html_put(report->out, "p",
             "BSB gives out its work by chunk, so the fullest chunk sets the pace of a parallel "
             "job. Empty chunks are left out.");
    describe_filling(fields, &charts[0], cells);
    describe_filling(fields, &charts[1], synapses);
    html_put_table(report->out, fields, 5, 1);
    plot_bars(report->out, "How evenly the chunks are filled", charts, G_N_ELEMENTS(charts));
    return true;
}

/* A row for each value, under the path of its keys. */
static void flatten(GPtrArray *fields, const char *path, const cJSON *value)
{
    if (!cJSON_IsObject(value)) {
        char *printed = cJSON_IsString(value) ? NULL : cJSON_PrintUnformatted(value);
        g_ptr_array_add(fields, g_strdup(path));
        g_ptr_array_add(fields, g_strdup(printed ? printed : value->valuestring));
        cJSON_free(printed);
        return;
    }
    for (const cJSON *member = value->child; member; member = member->next) {
        g_autofree char *below = g_strconcat(path, *path ? " / " : "", member->string, NULL);
        flatten(fields, below, member);
    }
}

static bool put_provenance(const struct report *report)
{
    AUTO_RESULT bsb_network_info *info = NULL;
    AUTO_RESULT char *text = NULL;
    if (!ASK(report->scope, bsb_network_describe, &info) ||
        (!ASK(report->scope, bsb_network_attribute, "bsb_provenance", &text) &&
         !failed_with(ENOENT)))
        return false;
    g_autoptr(GPtrArray) fields = fields_new((const char *[]){
        "key", "value", "bsb_version", info->bsb_version ? info->bsb_version : "-",
        "bsb_hdf5_version", info->bsb_hdf5_version ? info->bsb_hdf5_version : "-", NULL});
    g_autoptr(cJSON) json = text ? json_read(text) : NULL;
    if (text && !json)
        json = cJSON_CreateString(text);
    if (json)
        flatten(fields, "", json);
    html_put(
        report->out, "p",
        json ? "BSB has stored this in the network, so whoever gets the file or this page can "
               "read it. It can name a user, a machine and a folder."
             : "The network has no record of where it was made. BSB writes one from version 8.");
    html_put_table(report->out, fields, 2, 2);
    return true;
}

static bool put_runs(const struct report *report)
{
    return put_runs_html(report->scope, report->content, report->out);
}

static const struct {
    const char *id, *heading;
    bool (*put)(const struct report *report);
} parts[] = {
    {"types", "Cell types", put_types}, {"sets", "Connectivity", put_sets},
    {"runs", "Simulations", put_runs},  {"morphologies", "Morphologies", put_morphologies},
    {"chunks", "Chunks", put_chunks},   {"provenance", "Provenance", put_provenance},
};

static bool has_part(const struct report *report, size_t index)
{
    return parts[index].put != put_runs || report->scope->view->results;
}

static void put_opening(const struct report *report, const cJSON *config)
{
    GString *out = g_string_append(report->out, head);
    const cJSON *named = cJSON_GetObjectItemCaseSensitive(config, "name");
    const char *name = cJSON_IsString(named) ? named->valuestring : "Network";
    g_autoptr(GString) totals = g_string_new(NULL);
    put_totals(totals, report->census);
    html_put(out, "title", name);
    g_string_append(out, "</head>\n<body>\n");
    html_put(out, "h1", name);
    html_put(out, "p", totals->str);
    for (size_t i = 0; i < report->census->notes->len; i++)
        html_put(out, "p", report->census->notes->pdata[i]);
    g_string_append(out, "<nav>\n");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (has_part(report, i))
            g_string_append_printf(out, "<a href=\"#%s\">%s</a>\n", parts[i].id, parts[i].heading);
    g_string_append(out, "</nav>\n");
    plot_census(out, report->census);
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Census) census = census_get(scope, content, true);
    g_autoptr(cJSON) config = NULL;
    if (!census || !config_parse(scope, &config, NULL))
        return false;
    struct report report = {scope, content, census, out};
    put_opening(&report, config);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!has_part(&report, i))
            continue;
        g_string_append_printf(out, "<h2 id=\"%s\">%s</h2>\n", parts[i].id, parts[i].heading);
        if (!parts[i].put(&report) && !pass_over(&report, parts[i].heading))
            return false;
    }
    return g_string_append(out, "</body>\n</html>\n");
}

bool generate_report(struct scope *scope, const struct node *node, struct source *source)
{
    return generate_with_runs(scope, source, render);
}
