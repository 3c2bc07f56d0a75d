#include "results/signals.h"

#include "base/interrupt.h"

#include <inttypes.h>
#include <math.h>

/* In samples: how far a start may lie from a table's own times, and from its start. */
#define OFF_THE_GRID 1e-3
#define FARTHEST 1e10

enum { COMPARED_AT_ONCE = 1 << 20 };

static struct piece *piece_at(const struct quantity *quantity, size_t index)
{
    return &g_array_index(quantity->pieces, struct piece, index);
}

static void quantity_free(void *item)
{
    struct quantity *quantity = item;
    for (unsigned i = 0; i < quantity->pieces->len; i++)
        g_free(piece_at(quantity, i)->columns);
    g_array_unref(quantity->pieces);
    g_free(quantity->name);
    g_free(quantity);
}

static void table_free(void *item)
{
    struct signal_table *table = item;
    g_ptr_array_unref(table->quantities);
    g_array_unref(table->channels);
    g_free(table->name);
    g_free(table);
}

/* ---- Tables and quantities ---- */

static double row_of(const struct signal_table *table, const bsb_recording *signal)
{
    return (signal->start_ms - table->start_ms) / table->interval_ms;
}

static bool belongs(const struct signal_table *table, const bsb_recording *signal)
{
    double row = row_of(table, signal);
    return table->device == signal->device &&
           fabs(signal->interval_ms / table->interval_ms - 1) < 1e-9 && fabs(row) < FARTHEST &&
           fabs(row - round(row)) < OFF_THE_GRID;
}

static struct signal_table *require_table(GPtrArray *tables, const bsb_recording *signal)
{
    for (unsigned i = tables->len; i-- > 0;) {
        struct signal_table *table = tables->pdata[i];
        if (belongs(table, signal)) {
            table->start_ms = MIN(table->start_ms, signal->start_ms);
            return table;
        }
        if (table->device != signal->device)
            break;
    }
    struct signal_table *table = g_new(struct signal_table, 1);
    *table = (struct signal_table){NULL,
                                   signal->device,
                                   signal->start_ms,
                                   signal->interval_ms,
                                   g_ptr_array_new_with_free_func(quantity_free),
                                   .channels = g_array_new(false, false, sizeof(struct channel))};
    g_ptr_array_add(tables, table);
    return table;
}

static struct quantity *require_quantity(struct signal_table *table, const bsb_recording *signal)
{
    for (unsigned i = 0; i < table->quantities->len; i++) {
        struct quantity *quantity = table->quantities->pdata[i];
        if (quantity->stored == signal->quantity && quantity->unit == signal->unit)
            return quantity;
    }
    struct quantity *quantity = g_new(struct quantity, 1);
    *quantity = (struct quantity){NULL, signal->quantity, signal->unit,
                                  g_array_new(false, false, sizeof(struct piece))};
    g_ptr_array_add(table->quantities, quantity);
    return quantity;
}

/* The sort is stable, so signals that are alike stay in the order in which they were stored. */
static int compare_signals(const void *first, const void *second)
{
    const bsb_recording *a = *(void *const *)first;
    const bsb_recording *b = *(void *const *)second;
    if (a->device != b->device)
        return strcmp(a->device, b->device);
    if (a->checkpoint != b->checkpoint)
        return a->checkpoint < b->checkpoint ? -1 : 1;
    if (a->interval_ms != b->interval_ms)
        return a->interval_ms < b->interval_ms ? -1 : 1;
    return strcmp(a->quantity, b->quantity);
}

GPtrArray *signals_find(const struct run *run)
{
    g_autoptr(GPtrArray) signals = g_ptr_array_new();
    for (size_t i = 0; i < run->stored->signal_count; i++)
        g_ptr_array_add(signals, (void *)run->stored->signals[i]);
    g_ptr_array_sort(signals, compare_signals);
    GPtrArray *tables = g_ptr_array_new_with_free_func(table_free);
    for (unsigned i = 0; i < signals->len; i++) {
        const bsb_recording *signal = signals->pdata[i];
        g_array_append_vals(require_quantity(require_table(tables, signal), signal)->pieces,
                            &(struct piece){.signal = signal}, 1);
    }
    g_autoptr(GHashTable) devices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < tables->len; i++) {
        struct signal_table *table = tables->pdata[i];
        g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        table->name = name_anew(devices, table->device);
        for (unsigned k = 0; k < table->quantities->len; k++) {
            struct quantity *quantity = table->quantities->pdata[k];
            quantity->name = name_anew(taken, quantity->stored);
        }
    }
    return tables;
}

/* ---- Channels ---- */

static char *identify(const bsb_recording *signal, size_t index)
{
    const bsb_target *target = &signal->targets[index];
    const bsb_site *site = &signal->sites[index];
    return g_strdup_printf("%p %p %p %" PRId64 " %" PRId64 " %" PRId64 " %a %p %p %p %" PRId64,
                           signal->kind, signal->direction, target->type, target->id, site->branch,
                           site->point, site->arc, site->synapse_type, site->connectivity_set,
                           site->pre.type, site->pre.id);
}

/* Two synapses can lie at one place, and two signals be of one cell. They are then told apart by
 * their order in a checkpoint.
 */
static void number_channels(struct signal_table *table, struct quantity *quantity,
                            GHashTable *columns)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < quantity->pieces->len; i++) {
        struct piece *piece = piece_at(quantity, i);
        const bsb_recording *signal = piece->signal;
        if (i && signal->checkpoint != piece_at(quantity, i - 1)->signal->checkpoint)
            g_hash_table_remove_all(seen);
        piece->columns = g_new(uint32_t, signal->target_count);
        for (size_t k = 0; k < signal->target_count; k++) {
            g_autofree char *identity = identify(signal, k);
            const char *name = name_take(seen, identity);
            if (!g_hash_table_contains(columns, name)) {
                g_hash_table_insert(columns, g_strdup(name),
                                    GUINT_TO_POINTER(table->channels->len));
                g_array_append_vals(table->channels, &(struct channel){signal, k}, 1);
            }
            piece->columns[k] = GPOINTER_TO_UINT(g_hash_table_lookup(columns, name));
        }
    }
}

static int compare_columns(const void *first, const void *second, void *channels)
{
    uint32_t columns[] = {*(const uint32_t *)first, *(const uint32_t *)second};
    const struct channel *own = (const struct channel *)channels + columns[0];
    const struct channel *other = (const struct channel *)channels + columns[1];
    const bsb_target *a = &own->signal->targets[own->index];
    const bsb_target *b = &other->signal->targets[other->index];
    if (a->type != b->type)
        return g_strcmp0(a->type, b->type);
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return columns[0] < columns[1] ? -1 : 1;
}

/* So that the columns do not depend on which rank had which cell. */
static void sort_channels(struct signal_table *table)
{
    g_autoptr(GArray) found = table->channels;
    g_autofree uint32_t *order = g_new(uint32_t, 2 * (size_t)found->len + 1);
    uint32_t *places = order + found->len;
    for (uint32_t i = 0; i < found->len; i++)
        order[i] = i;
    qsort_r(order, found->len, sizeof *order, compare_columns, found->data);
    table->channels = g_array_new(false, false, sizeof(struct channel));
    for (uint32_t i = 0; i < found->len; i++) {
        places[order[i]] = i;
        g_array_append_val(table->channels, g_array_index(found, struct channel, order[i]));
    }
    for (unsigned i = 0; i < table->quantities->len; i++) {
        const struct quantity *quantity = table->quantities->pdata[i];
        for (unsigned k = 0; k < quantity->pieces->len; k++) {
            struct piece *piece = piece_at(quantity, k);
            for (size_t channel = 0; channel < piece->signal->target_count; channel++)
                piece->columns[channel] = places[piece->columns[channel]];
        }
    }
}

/* ---- Checkpoints ----
 *
 * BSB gives every checkpoint's piece the start of the run. A piece should have the samples since
 * the last checkpoint, but that of NEST's multimeter has all so far. */

struct batch {
    uint64_t first;
    size_t count;
    double *rows;
    bool disagrees; /* two pieces have other numbers for one sample */
};

static bool read_batch(struct view *view, const struct run *run, const struct signal_table *table,
                       const struct quantity *quantity, struct batch *batch)
{
    size_t width = table->channels->len;
    g_autofree double *values = allocate(batch->count * width, sizeof *values);
    for (size_t i = 0; i < batch->count * width; i++)
        batch->rows[i] = NAN;
    for (unsigned i = 0; values && i < quantity->pieces->len; i++) {
        const struct piece *piece = piece_at(quantity, i);
        uint64_t from = MAX(batch->first, piece->first);
        uint64_t to = MIN(batch->first + batch->count, piece->first + piece->signal->length);
        if (from >= to)
            continue;
        if (!results_read_ok(view->results,
                             bsb_results_read_samples(run->file->results, piece->signal,
                                                      from - piece->first, to - from, values)))
            return false;
        const double *value = values;
        for (size_t channel = 0; channel < piece->signal->target_count; channel++)
            for (uint64_t row = from; row < to; row++, value++) {
                double *sample =
                    &batch->rows[(row - batch->first) * width + piece->columns[channel]];
                batch->disagrees |= !isnan(*sample) && *sample != *value;
                *sample = *value;
            }
    }
    return values;
}

bool signals_read(struct view *view, const struct run *run, const struct signal_table *table,
                  const struct quantity *quantity, uint64_t first, size_t count, double *rows)
{
    return read_batch(view, run, table, quantity, &(struct batch){first, count, .rows = rows});
}

static uint64_t rows_of(const struct quantity *quantity)
{
    uint64_t rows = 0;
    for (unsigned i = 0; i < quantity->pieces->len; i++) {
        const struct piece *piece = piece_at(quantity, i);
        rows = piece->signal->length ? MAX(rows, piece->first + piece->signal->length) : rows;
    }
    return rows;
}

static uint64_t claimed_row(const struct signal_table *table, const struct piece *piece)
{
    return (uint64_t)round(row_of(table, piece->signal));
}

/* A channel's latest pieces, which claim the same start. */
struct series {
    uint64_t start, end, pieces;
};

/* Gives whether they may rather be repeats: if they are a multimeter's, or are now too long for the
 * run. Each can have a sample at both its ends. */
static bool lay_end_to_end(const struct run *run, const struct signal_table *table,
                           const struct quantity *quantity)
{
    g_autofree struct series *all = g_new0(struct series, table->channels->len);
    bool may_repeat = false;
    for (unsigned i = 0; i < quantity->pieces->len; i++) {
        struct piece *piece = piece_at(quantity, i);
        const bsb_recording *signal = piece->signal;
        uint64_t start = piece->first = claimed_row(table, piece);
        for (size_t k = 0; k < signal->target_count; k++) {
            struct series *series = &all[piece->columns[k]];
            if (series->start != start)
                *series = (struct series){.start = start};
            piece->first = MAX(piece->first, series->end);
        }
        for (size_t k = 0; k < signal->target_count; k++) {
            struct series *series = &all[piece->columns[k]];
            series->end = piece->first + signal->length;
            double steps = (double)(series->end - start) - (double)++series->pieces;
            may_repeat |=
                piece->first > start && (g_strcmp0(signal->device_kind, "multimeter") == 0 ||
                                         steps > run->duration_ms / table->interval_ms + 1);
        }
    }
    return may_repeat;
}

/* Repeats agree wherever they overlap. So do the pieces of a cell at rest, which follow each other,
 * and so that is not enough. */
static bool place_pieces(struct view *view, const struct run *run, const struct signal_table *table,
                         const struct quantity *quantity)
{
    if (!lay_end_to_end(run, table, quantity))
        return true;
    for (unsigned i = 0; i < quantity->pieces->len; i++)
        piece_at(quantity, i)->first = claimed_row(table, piece_at(quantity, i));
    size_t step = COMPARED_AT_ONCE / table->channels->len + 1;
    g_autofree double *rows = allocate(step * table->channels->len, sizeof *rows);
    struct batch batch = {.rows = rows};
    for (uint64_t end = rows_of(quantity); batch.first < end && !batch.disagrees;
         batch.first += step) {
        batch.count = MIN(end - batch.first, step);
        if (!rows || !interrupt_check() || !read_batch(view, run, table, quantity, &batch))
            return false;
    }
    if (batch.disagrees)
        lay_end_to_end(run, table, quantity);
    return true;
}

void signals_find_channels(struct signal_table *table)
{
    g_autoptr(GHashTable) columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < table->quantities->len; i++)
        number_channels(table, table->quantities->pdata[i], columns);
    sort_channels(table);
}

bool signals_lay_out(struct view *view, const struct run *run, struct signal_table *table)
{
    for (unsigned i = 0; i < table->quantities->len; i++) {
        if (!place_pieces(view, run, table, table->quantities->pdata[i]))
            return false;
        table->samples = MAX(table->samples, rows_of(table->quantities->pdata[i]));
    }
    return true;
}
