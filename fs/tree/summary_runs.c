/* The runs with their rates, as the summary and the report list them. */
#include "format/printers/html.h"
#include "format/printers/json.h"
#include "results/about.h"
#include "results/raster.h"
#include "results/rates.h"
#include "tree/summary.h"
#include "view/content.h"

/* A folder can hold a sweep of hundreds of runs. */
enum { RASTER_BYTES = 3000000 };

bool generate_with_runs(struct scope *scope, struct source *source, render_fn *render)
{
    struct runs *runs = source->state = runs_get(scope);
    source->free_state = (GDestroyNotify)runs_unref;
    source->render = render;
    source->results = runs ? runs->stamp : 0;
    for (unsigned i = 0; runs && i < runs->runs->len; i++)
        source->mtime_ns = MAX(source->mtime_ns, run_mtime_ns(runs->runs->pdata[i]));
    return runs;
}

typedef bool run_fn(struct scope *scope, struct content *content, const struct run *run,
                    const GArray *rates, void *user);

/* Gives the lines about what cannot be shown. A damaged run must not hide the others. */
static GPtrArray *each_run(struct scope *scope, struct content *content, run_fn *put, void *user)
{
    const struct runs *runs = content->source.state;
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < runs->runs->len; i++) {
        const struct run *run = runs->runs->pdata[i];
        g_autoptr(GArray) rates = rates_get(scope, content, run);
        if (rates && put(scope, content, run, rates, user))
            continue;
        if (!failed_on_damage())
            return NULL;
        g_ptr_array_add(skipped, g_strdup_printf("%s: %s", run->name, failure_current()->message));
    }
    for (unsigned i = 0; i < runs->skipped->len; i++)
        g_ptr_array_add(skipped, g_strdup(runs->skipped->pdata[i]));
    return g_steal_pointer(&skipped);
}

static bool put_text(struct scope *scope, struct content *content, const struct run *run,
                     const GArray *rates, void *out)
{
    run_put_text(g_string_append(out, "\nRun "), run, rates);
    return true;
}

bool put_runs_text(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(GPtrArray) skipped = each_run(scope, content, put_text, out);
    for (unsigned i = 0; skipped && i < skipped->len; i++)
        put_line(g_string_append(out, i ? "Skipped " : "\nSkipped "), skipped->pdata[i]);
    return skipped;
}

struct page {
    GString *out;
    size_t start;
};

static bool put_html(struct scope *scope, struct content *content, const struct run *run,
                     const GArray *rates, void *user)
{
    const struct page *page = user;
    g_autoptr(GString) totals = g_string_new(NULL);
    g_autofree char *join = run_describe_join(run);
    run_put_totals(totals, run, rates);
    html_put(page->out, "h3", totals->str);
    if (join)
        html_put(page->out, "p", join);
    rates_put_table(page->out, rates, run, html_put_table);
    return page->out->len - page->start > RASTER_BYTES || run_plot(scope, content, run, page->out);
}

bool put_runs_html(struct scope *scope, struct content *content, GString *out)
{
    const struct runs *runs = content->source.state;
    html_put(out, "p",
             runs->runs->len
                 ? "Rates count the silent cells, at 0 Hz. An interval is a cell's mean "
                   "time between spikes. Both are means and standard deviations over cells."
                 : "There are none.");
    g_autoptr(GPtrArray) skipped =
        each_run(scope, content, put_html, &(struct page){out, out->len});
    for (unsigned i = 0; skipped && i < skipped->len; i++) {
        g_autofree char *line = g_strconcat("Skipped ", skipped->pdata[i], NULL);
        html_put(out, "p", line);
    }
    return skipped;
}

static bool add_json(struct scope *scope, struct content *content, const struct run *run,
                     const GArray *rates, void *list)
{
    cJSON *object = run_json(run);
    cJSON_AddItemToObject(object, "rates", rates_json(rates));
    cJSON_AddItemToArray(list, object);
    return true;
}

bool add_runs_json(struct scope *scope, struct content *content, cJSON *json)
{
    if (!scope->view->results)
        return true;
    g_autoptr(GPtrArray) skipped =
        each_run(scope, content, add_json, cJSON_AddArrayToObject(json, "runs"));
    cJSON *list = cJSON_AddArrayToObject(json, "skipped_results");
    for (unsigned i = 0; skipped && i < skipped->len; i++)
        cJSON_AddItemToArray(list, json_text(skipped->pdata[i]));
    return skipped;
}
