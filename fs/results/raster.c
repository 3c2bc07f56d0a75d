/* plot.svg. The raster has an even sample of the cells, and the rates all spikes. */
#include "results/raster.h"

#include "base/hash.h"
#include "format/pictures/plot.h"
#include "format/pictures/plot_raster.h"
#include "format/pictures/svg.h"
#include "results/run_file.h"
#include "results/trains.h"

/* With more on average, the rows would run together into a block that shows nothing. */
enum { MARKS_IN_ROW = 150 };

/* Where a cell's spikes go. Each is one more than an index, or 0 for nowhere. */
struct slot {
    uint16_t band, row;
};

struct drawing {
    struct raster *raster;
    struct slot *slots;
    const GPtrArray *trains;
};

static uint64_t size_of(const struct cell_group *group)
{
    return group->count + group->unnamed;
}

/* The most rows of any one band, so that small types are shown whole. */
static size_t share_of_rows(const struct activity *activity, size_t bands)
{
    for (size_t share = RASTER_ROWS;; share--) {
        size_t sum = 0;
        for (size_t i = 0; i < bands; i++)
            sum += MIN(activity->groups[i].count, share);
        if (sum <= RASTER_ROWS)
            return share;
    }
}

static void choose_cells(const struct activity *activity, const struct drawing *drawing)
{
    struct raster *raster = drawing->raster;
    size_t share = share_of_rows(activity, raster->band_count);
    for (size_t i = 0, row = 0; i < raster->band_count; i++) {
        const struct cell_group *group = &activity->groups[i];
        struct slot *slots = drawing->slots + (group->cells - activity->cells);
        size_t rows = MIN(group->count, share);
        raster->bands[i] = (struct band){
            group->type,
            NULL,
            size_of(group),
            row,
            rows,
            .thinning = round_width(group->spikes / MAX(group->count, 1), MARKS_IN_ROW)};
        for (size_t k = 0; k < group->count; k++)
            slots[k].band = (uint16_t)(i + 1);
        for (size_t k = 0; k < rows; k++)
            slots[(2 * k + 1) * group->count / (2 * rows)].row = (uint16_t)++row;
    }
}

/* A round width, and a whole number of the simulation's steps, or else the bins would differ in
 * how many of those they hold. */
static double choose_bin_ms(const struct run *run, double span_ms)
{
    double least = span_ms / RASTER_BINS;
    double power = pow(10, floor(log10(least)));
    double width = power * (least <= power       ? 1
                            : least <= 2 * power ? 2
                            : least <= 5 * power ? 5
                                                 : 10);
    double step = json_number(cJSON_GetObjectItemCaseSensitive(run->provenance, "resolution_ms"));
    return step >= SAME_TIME_MS && step <= span_ms ? MAX(ceil(width / step - 1e-6), 1) * step
                                                   : width;
}

/* As if at random, since every n-th spike would look more regular than the cell is. */
static bool is_marked(struct spike spike, uint64_t thinning)
{
    return hash_bytes(spike.cell, &spike.time_ms, sizeof spike.time_ms) % thinning == 0;
}

/* A simulator gives a spike the time at which its step ends, so a bin includes its end. */
static bool draw(struct spikes batch, void *user)
{
    const struct drawing *drawing = user;
    struct raster *raster = drawing->raster;
    double columns_per_ms = RASTER_COLUMNS / (raster->stop_ms - raster->start_ms);
    double bins_per_ms = 1 / raster->bin_ms;
    for (size_t i = 0; i < batch.count; i++) {
        struct slot slot = drawing->slots[batch.spikes[i].cell];
        double time_ms = batch.spikes[i].time_ms - raster->start_ms;
        const bsb_recording *train = drawing->trains->pdata[batch.spikes[i].train];
        double bin =
            (time_ms - time_tolerance_ms(train->rounding, batch.spikes[i].time_ms)) * bins_per_ms;
        if (slot.band)
            raster->bands[slot.band - 1]
                .rates_hz[(size_t)CLAMP(bin, 0, (double)raster->bins - 1)]++;
        if (slot.row && is_marked(batch.spikes[i], raster->bands[slot.band - 1].thinning))
            raster->marks[slot.row - 1]
                         [(size_t)CLAMP(time_ms * columns_per_ms, 0, RASTER_COLUMNS - 1)] = true;
    }
    return true;
}

/* Turns the counts into rates, by the time for which cells were recorded in each bin. */
static void divide(const struct raster *raster, const struct cell_group *group, double *rates_hz)
{
    for (size_t i = 0; i < raster->bins; i++) {
        double from_ms = raster->start_ms + (double)i * raster->bin_ms;
        double cell_ms = 0;
        for (unsigned k = 0; k < group->windows->len; k++) {
            const struct window *window = &g_array_index(group->windows, struct window, k);
            double ms =
                MIN(window->stop_ms, from_ms + raster->bin_ms) - MAX(window->start_ms, from_ms);
            cell_ms += ms > SAME_TIME_MS ? ms * (double)window->cells : 0;
        }
        rates_hz[i] = cell_ms > 0 ? rates_hz[i] * 1000 / cell_ms : 0;
    }
}

static bool fill(const struct activity *activity, const struct run *run, struct raster *raster)
{
    g_autofree struct slot *slots = allocate(activity->cell_count, sizeof *slots);
    struct drawing drawing = {raster, slots, activity->run->trains};
    double span_ms = activity->stop_ms - activity->start_ms;
    raster->noun = run_names_cells(run) ? "cell" : "node";
    if (!slots || span_ms <= SAME_TIME_MS || !isfinite(span_ms))
        return slots;
    raster->start_ms = activity->start_ms;
    raster->stop_ms = activity->stop_ms;
    raster->bin_ms = choose_bin_ms(run, span_ms);
    double slack_ms = time_tolerance_ms(activity->rounding, activity->stop_ms);
    raster->bins = (size_t)CLAMP(ceil((span_ms - slack_ms) / raster->bin_ms), 1, RASTER_BINS);
    raster->band_count = MIN(activity->group_count, RASTER_BANDS);
    choose_cells(activity, &drawing);
    if (!activity_each_spike(activity, draw, &drawing))
        return false;
    for (size_t i = 0; i < raster->band_count; i++)
        divide(raster, &activity->groups[i], raster->bands[i].rates_hz);
    return true;
}

/* By a type's place in the network, as in its other pictures. BSB 7 has only devices. */
static bool choose_colours(struct scope *scope, struct raster *raster)
{
    AUTO_RESULT bsb_names *types = NULL;
    if (!ASK(scope, bsb_placement_list, &types))
        return false;
    for (size_t i = 0; i < raster->band_count; i++) {
        size_t place = 0;
        while (place < types->count && !same(types->names[place], raster->bands[i].name))
            place++;
        raster->bands[i].colour = colours[(place < types->count ? place : i) % GREY];
    }
    return true;
}

bool run_plot(struct scope *scope, struct content *content, const struct run *run, GString *out)
{
    g_autoptr(Activity) activity = activity_for(scope, content, run, false);
    if (!activity)
        return false;
    g_autofree struct raster *raster = g_new0(struct raster, 1);
    scope_end(scope);
    if (!content_resume(content, scope, fill(activity, run, raster)) ||
        !choose_colours(scope, raster))
        return false;
    g_autoptr(GString) note = g_string_new(raster->band_count ? "" : "It has recorded no spikes.");
    if (raster->band_count && raster->band_count < activity->group_count)
        g_string_printf(note, "These are the first %zu of %zu types.", raster->band_count,
                        activity->group_count);
    plot_raster(out, raster, run->name, note->len ? note->str : NULL);
    return true;
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    return run_plot(scope, content, run_file_of(content)->run, out);
}

bool generate_raster(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render);
}
