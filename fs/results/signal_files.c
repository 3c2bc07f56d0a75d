/* signals/DEVICE/. A node's key is the table's name, and below it also the quantity's. */
#include "format/printers/csv.h"
#include "format/printers/npy.h"
#include "results/run_file.h"
#include "results/signals.h"

/* With the length in front, so that no two pairs of names give the same. */
static char *key_of(const struct signal_table *table, const struct quantity *quantity)
{
    return g_strdup_printf("%zu %s%s%s", strlen(table->name), table->name, quantity ? "/" : "",
                           quantity ? quantity->name : "");
}

struct signal_file {
    const struct run *run;
    GPtrArray *tables;
    struct signal_table *table;
    const struct quantity *quantity; /* or NULL */
};

static void signal_file_free(void *own)
{
    struct signal_file *file = own;
    g_ptr_array_unref(file->tables);
    g_free(file);
}

/* Sets the table and the quantity. */
static bool find_key(struct signal_file *file, const char *key)
{
    for (unsigned i = 0; i < file->tables->len; i++) {
        file->table = file->tables->pdata[i];
        for (unsigned k = 0; k <= file->table->quantities->len; k++) {
            file->quantity = k ? file->table->quantities->pdata[k - 1] : NULL;
            g_autofree char *own = key_of(file->table, file->quantity);
            if (same(own, key))
                return true;
        }
    }
    return fail(ENOENT, "the run has no such signal");
}

bool list_devices(struct scope *scope, const struct node *directory, const struct row *row,
                  struct listing *listing)
{
    g_autoptr(Run) run = run_find(scope, directory->object);
    g_autoptr(GPtrArray) tables = run ? signals_find(run) : NULL;
    for (unsigned i = 0; tables && i < tables->len; i++) {
        const struct signal_table *table = tables->pdata[i];
        g_autofree char *key = key_of(table, NULL);
        listing_add(listing, row, key, table->name);
    }
    return tables;
}

bool list_quantities(struct scope *scope, const struct node *directory, const struct row *row,
                     struct listing *listing)
{
    g_autoptr(Run) run = run_find(scope, directory->object);
    g_autoptr(GPtrArray) tables = run ? signals_find(run) : NULL;
    struct signal_file file = {.tables = tables};
    if (!tables || !find_key(&file, directory->key))
        return false;
    for (unsigned i = 0; i < file.table->quantities->len; i++) {
        const struct quantity *quantity = file.table->quantities->pdata[i];
        g_autofree char *key = key_of(file.table, quantity);
        listing_add(listing, row, key, quantity->name);
    }
    return true;
}

static const struct signal_file *find_channels(struct content *content)
{
    struct run_file *of_run = run_file_of(content);
    g_clear_pointer(&of_run->own, signal_file_free);
    struct signal_file *file = of_run->own = g_new(struct signal_file, 1);
    of_run->free_own = signal_file_free;
    *file = (struct signal_file){of_run->run, .tables = signals_find(of_run->run)};
    if (!find_key(file, content->node->key))
        return NULL;
    signals_find_channels(file->table);
    for (size_t i = 0; i < file->run->stored->signal_count; i++)
        content->source.state_bytes +=
            file->run->stored->signals[i]->target_count * sizeof(struct channel);
    return file;
}

static bool load_samples(struct scope *scope, const struct node *node, const void *data,
                         uint64_t first, size_t count, void *rows)
{
    const struct signal_file *file = data;
    return signals_read(scope->view, file->run, file->table, file->quantity, first, count, rows);
}

static bool load_times(struct scope *scope, const struct node *node, const void *data,
                       uint64_t first, size_t count, void *rows)
{
    const struct signal_table *table = ((const struct signal_file *)data)->table;
    for (size_t i = 0; i < count; i++)
        ((double *)rows)[i] = table->start_ms + (double)(first + i) * table->interval_ms;
    return true;
}

/* A quantity's samples, or else their times. */
static bool render_array(struct scope *scope, struct content *content, GString *out)
{
    const struct signal_file *file = find_channels(content);
    if (!file)
        return false;
    scope_end(scope);
    if (!content_resume(content, scope, signals_lay_out(content->view, file->run, file->table)))
        return false;
    uint64_t shape[] = {file->table->samples, file->quantity ? file->table->channels->len : 1};
    npy_put_header(source_add_bytes(&content->source), "'<f8'", file->quantity ? 2 : 1, shape);
    source_add_rows(&content->source,
                    (struct rows){0, shape[0], shape[1] * sizeof(double),
                                  file->quantity ? load_samples : load_times, .data = file});
    return true;
}

bool generate_signal_array(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_array);
}

static void put_text(GString *out, const char *text, char after)
{
    csv_put_text(out, text ? text : "", after);
}

static void put_number(GString *out, int64_t number, char after)
{
    if (number < 0)
        g_string_append_c(out, after);
    else
        csv_put_integer(out, number, after);
}

static bool render_channels(struct scope *scope, struct content *content, GString *out)
{
    const struct signal_file *file = find_channels(content);
    if (!file)
        return false;
    g_string_printf(
        out, "channel,kind,direction,type,%s,branch,point,arc,synapse_type,set,pre_type,pre_id\n",
        run_id_heading(file->run));
    for (unsigned i = 0; i < file->table->channels->len; i++) {
        const struct channel *channel = &g_array_index(file->table->channels, struct channel, i);
        const bsb_target *target = &channel->signal->targets[channel->index];
        const bsb_site *site = &channel->signal->sites[channel->index];
        put_number(out, i, ',');
        put_text(out, channel->signal->kind, ',');
        put_text(out, channel->signal->direction, ',');
        put_text(out, target->type, ',');
        put_number(out, target->id, ',');
        put_number(out, site->branch, ',');
        put_number(out, site->point, ',');
        csv_put_figure(out, site->arc, ',');
        put_text(out, site->synapse_type, ',');
        put_text(out, site->connectivity_set, ',');
        put_text(out, site->pre.type, ',');
        put_number(out, site->pre.id, '\n');
    }
    return true;
}

bool generate_channels(struct scope *scope, const struct node *node, struct source *source)
{
    return run_file_generate(scope, node, source, render_channels);
}
