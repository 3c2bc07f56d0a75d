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

static bool read_piece(struct view *view, const struct run *run, const struct piece *piece,
                       uint64_t first, size_t count, double *values)
{
    return results_read_ok(
        view->results,
        bsb_results_read_samples(run->file->results, piece->signal, first, count, values));
}

/* The two have the same channels. */
static bool begins_with(struct view *view, const struct run *run, const struct piece *whole,
                        const struct piece *start, bool *begins)
{
    uint64_t length = start->signal->length;
    size_t width = start->signal->target_count;
    size_t step = MIN(COMPARED_AT_ONCE / width + 1, length);
    g_autofree double *values = allocate(2 * step * width, sizeof *values);
    *begins = length <= whole->signal->length;
    for (uint64_t first = 0; values && *begins && first < length; first += step) {
        size_t count = MIN(length - first, step);
        double *others = values + step * width;
        if (!interrupt_check() || !read_piece(view, run, start, first, count, values) ||
            !read_piece(view, run, whole, first, count, others))
            return false;
        *begins = memcmp(values, others, count * width * sizeof *values) == 0;
    }
    return values;
}

/* A piece is dropped only if the last has all of it. That holds for a cell at rest too, whose
 * pieces follow each other. So they must also be a multimeter's, or too long for the run if they
 * followed. */
static bool find_repeats(struct view *view, const struct run *run, const GPtrArray *series,
                         bool *repeats)
{
    const struct piece *last = series->pdata[series->len - 1];
    double samples = 0;
    for (unsigned i = 0; i < series->len; i++)
        samples += (double)((const struct piece *)series->pdata[i])->signal->length - 1;
    *repeats = samples > run->duration_ms / last->signal->interval_ms + 1 ||
               g_strcmp0(last->signal->device_kind, "multimeter") == 0;
    for (unsigned i = 0; *repeats && i + 1 < series->len; i++)
        if (!begins_with(view, run, last, series->pdata[i], repeats))
            return false;
    return true;
}

static bool place_series(struct view *view, const struct run *run, struct signal_table *table,
                         const GPtrArray *series)
{
    bool repeats;
    if (!find_repeats(view, run, series, &repeats))
        return false;
    uint64_t row = (uint64_t)round(row_of(table, ((const struct piece *)series->pdata[0])->signal));
    for (unsigned i = 0; i < series->len; i++) {
        struct piece *piece = series->pdata[i];
        piece->first = row;
        piece->is_repeated = repeats && i + 1 < series->len;
        row += piece->is_repeated ? 0 : piece->signal->length;
    }
    table->samples = MAX(table->samples, row);
    return true;
}

/* A series is the pieces that have the same channels, and claim the same start. */
static bool place_pieces(struct view *view, const struct run *run, struct signal_table *table,
                         const struct quantity *quantity)
{
    g_autoptr(GHashTable) all =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                              (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < quantity->pieces->len; i++) {
        struct piece *piece = piece_at(quantity, i);
        if (!piece->signal->length)
            continue;
        GString *text =
            g_string_new_len((const char *)piece->columns,
                             (gssize)(piece->signal->target_count * sizeof *piece->columns));
        g_string_append_printf(text, "%a", piece->signal->start_ms);
        g_autoptr(GBytes) key = g_string_free_to_bytes(text);
        if (!g_hash_table_contains(all, key))
            g_hash_table_insert(all, g_bytes_ref(key), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(all, key), piece);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, all);
    for (void *series; g_hash_table_iter_next(&each, NULL, &series);)
        if (!place_series(view, run, table, series))
            return false;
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
    for (unsigned i = 0; i < table->quantities->len; i++)
        if (!place_pieces(view, run, table, table->quantities->pdata[i]))
            return false;
    return true;
}

bool signals_read(struct view *view, const struct run *run, const struct signal_table *table,
                  const struct quantity *quantity, uint64_t first, size_t count, double *rows)
{
    size_t width = table->channels->len;
    g_autofree double *values = allocate(count * width, sizeof *values);
    for (size_t i = 0; i < count * width; i++)
        rows[i] = NAN;
    for (unsigned i = 0; values && i < quantity->pieces->len; i++) {
        const struct piece *piece = piece_at(quantity, i);
        uint64_t from = MAX(first, piece->first);
        uint64_t to = MIN(first + count, piece->first + piece->signal->length);
        if (piece->is_repeated || from >= to)
            continue;
        if (!read_piece(view, run, piece, from - piece->first, to - from, values))
            return false;
        const double *value = values;
        for (size_t channel = 0; channel < piece->signal->target_count; channel++)
            for (uint64_t row = from; row < to; row++)
                rows[(row - first) * width + piece->columns[channel]] = *value++;
    }
    return values;
}
