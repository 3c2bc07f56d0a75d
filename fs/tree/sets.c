/* summary/sets/TAG, except pairs.parquet. */
#include "tree/summary.h"

#include "census/compartments.h"
#include "census/degrees.h"
#include "census/distance.h"
#include "format/pictures/plot.h"
#include "format/printers/csv.h"
#include "format/printers/text.h"
#include "view/content.h"

static const char *tag_of(const struct content *content)
{
    return content_node(content)->object;
}

/* ---- convergence.csv and divergence.csv ---- */

static bool load_degrees(struct scope *scope, const struct node *node, const void *data,
                         uint64_t first, size_t count, void *rows)
{
    return memcpy(rows, (const struct degree *)data + first, count * sizeof(struct degree));
}

static bool print_degrees(const void *data, const void *rows, uint64_t first, size_t count,
                          GString *out)
{
    for (const struct degree *degree = rows; count--; degree++) {
        csv_put_integer(out, (int64_t)first++, ',');
        csv_put_integer(out, degree->partners, ',');
        csv_put_integer(out, degree->synapses, '\n');
    }
    return true;
}

static bool print_unknown(const void *data, const void *rows, uint64_t first, size_t count,
                          GString *out)
{
    while (count--) {
        csv_put_integer(out, (int64_t)first++, ',');
        g_string_append(out, ",\n");
    }
    return true;
}

static bool render_degrees(struct scope *scope, struct content *content, enum end end)
{
    struct degrees *degrees = degrees_get(scope, content, tag_of(content), false);
    if (!degrees)
        return false;
    struct source *source = &content->source;
    source->state = degrees;
    source->free_state = (GDestroyNotify)degrees_unref;
    source->state_bytes = degrees_bytes(degrees);
    g_string_append(source_add_bytes(source), "id,partners,synapses\n");
    source_add_rows(source, (struct rows){0, degrees->wiring.cells[end], sizeof(struct degree),
                                          load_degrees, degrees->of_cells[end],
                                          .print = degrees->stray ? print_unknown : print_degrees});
    return true;
}

static bool render_convergence(struct scope *scope, struct content *content, GString *out)
{
    return render_degrees(scope, content, POST);
}

static bool render_divergence(struct scope *scope, struct content *content, GString *out)
{
    return render_degrees(scope, content, PRE);
}

/* ---- distance.csv and compartments.csv ---- */

static double probability_in(const struct distances *distances, size_t bin)
{
    return (double)distances->connected[bin] / (double)MAX(distances->possible[bin], 1);
}

static bool render_distances(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Distances) distances = distances_get(scope, content, tag_of(content));
    g_string_append(out, "from_um,to_um,possible,connected,probability,sampled\n");
    for (size_t bin = 0; distances && bin < distances->bins; bin++) {
        csv_put_integer(out, (int64_t)(bin * distances->width_um), ',');
        csv_put_integer(out, (int64_t)((bin + 1) * distances->width_um), ',');
        csv_put_integer(out, (int64_t)distances->possible[bin], ',');
        csv_put_integer(out, (int64_t)distances->connected[bin], ',');
        if (distances->possible[bin])
            csv_put_decimal(out, probability_in(distances, bin), ',');
        else
            g_string_append_c(out, ',');
        csv_put_integer(out, distances->is_sampled, '\n');
    }
    return distances;
}

static bool render_compartments(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(GArray) counts = compartments_count(scope, content, tag_of(content));
    g_string_append(out, "end,label,synapses\n");
    for (size_t i = 0; counts && i < counts->len; i++) {
        const struct label_count *row = &g_array_index(counts, struct label_count, i);
        csv_put_text(out, row->of, ',');
        csv_put_text(out, row->label, ',');
        csv_put_integer(out, (int64_t)row->count, '\n');
    }
    return counts;
}

/* ---- plot.svg ---- */

static void chart_degrees(struct bars *bars, const struct degrees *degrees, enum end end)
{
    const struct degree *cells = degrees->of_cells[end];
    uint32_t most = 0;
    for (uint64_t id = 0; id < degrees->wiring.cells[end]; id++)
        most = MAX(most, cells[id].partners);
    bars_begin(bars, most);
    for (uint64_t id = 0; id < degrees->wiring.cells[end]; id++)
        bars_add(bars, cells[id].partners, 1);
}

static void chart_pairs(struct bars *bars, const GArray *by_synapses)
{
    bars_begin(bars, MAX(by_synapses->len, 1) - 1);
    for (size_t synapses = 0; synapses < by_synapses->len; synapses++)
        bars_add(bars, synapses, g_array_index(by_synapses, uint64_t, synapses));
}

bool plot_set(struct scope *scope, struct content *content, const char *tag, GString *out)
{
    g_autoptr(Degrees) degrees = degrees_get(scope, content, tag, false);
    g_autoptr(Distances) distances = degrees ? distances_get(scope, content, tag) : NULL;
    if (!distances)
        return false;
    struct bars charts[] = {
        {"Convergence", "presynaptic partners", .up = "postsynaptic cells"},
        {"Divergence", "postsynaptic partners", .up = "presynaptic cells"},
        {"Synapses per pair", "synapses", .up = "connected pairs"},
        {distances->is_sampled ? "Probability by distance (sampled)" : "Probability by distance",
         "distance between somata (µm)", "probability", (double)distances->width_um,
         .count = distances->bins},
    };
    const struct wiring *wiring = &degrees->wiring;
    g_autoptr(GString) title = g_string_new(NULL);
    put_count(g_string_append(g_string_append(title, tag), ": "), wiring->synapses, "synapse");
    g_string_append_printf(title, " from %s to %s", wiring->types[PRE], wiring->types[POST]);
    if (degrees->stray) {
        g_string_append(title, ", some with cells that do not exist");
    } else {
        chart_degrees(&charts[0], degrees, POST);
        chart_degrees(&charts[1], degrees, PRE);
        chart_pairs(&charts[2], degrees->by_synapses);
    }
    G_STATIC_ASSERT((int)MAX_DISTANCE_BINS <= (int)MAX_BARS);
    for (size_t bin = 0; bin < distances->bins; bin++)
        charts[3].heights[bin] = probability_in(distances, bin);
    plot_bars(out, title->str, charts, G_N_ELEMENTS(charts));
    return true;
}

static bool render_plot(struct scope *scope, struct content *content, GString *out)
{
    return plot_set(scope, content, tag_of(content), out);
}

/* ---- The files ---- */

bool generate_convergence(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_convergence);
}

bool generate_divergence(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_divergence);
}

bool generate_distances(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_distances);
}

bool generate_compartments(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_compartments);
}

bool generate_set_plot(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_plot);
}
