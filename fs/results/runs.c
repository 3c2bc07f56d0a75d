#include "results/runs.h"

#include "format/readers/json.h"

#include <inttypes.h>
#include <math.h>

enum { RUN_BYTES = 4096 };

/* ---- Which network, in which state ---- */

struct origin {
    const char *storage_id, *state_id; /* or NULL */
};

static struct origin origin_in(const cJSON *object)
{
    const cJSON *storage = cJSON_GetObjectItemCaseSensitive(object, "storage_id");
    const cJSON *state = cJSON_GetObjectItemCaseSensitive(object, "state_id");
    return (struct origin){cJSON_IsString(storage) ? storage->valuestring : NULL,
                           isfinite(json_number(state)) ? state->valuestring : NULL};
}

static struct origin origin_of_run(const cJSON *provenance)
{
    return origin_in(cJSON_GetObjectItemCaseSensitive(provenance, "scaffold"));
}

static bool load_provenance(struct scope *scope, cJSON **provenance)
{
    AUTO_RESULT char *text = NULL;
    if (!ASK(scope, bsb_network_attribute, "bsb_provenance", &text))
        return failed_with(ENOENT) || failed_on_damage();
    *provenance = json_read(text);
    return true;
}

/* NULL unless the run is of another network. */
static char *describe_foreign(const struct results_file *file, const bsb_run *stored,
                              struct origin own, struct origin network)
{
    if (!own.storage_id || !network.storage_id || same(own.storage_id, network.storage_id))
        return NULL;
    return g_strdup_printf("%s: the run '%s' is of another network: its storage_id is %s, not %s",
                           file->path, stored->name, own.storage_id, network.storage_id);
}

/* NULL if it can be read. */
static char *describe_fault(const struct results_file *file, const bsb_run *stored)
{
    return stored->fault ? g_strdup_printf("%s: the run '%s' cannot be read: %s", file->path,
                                           stored->name, stored->fault)
                         : NULL;
}

static char *describe_doubt(const struct run *run, struct origin network)
{
    struct origin own = origin_of_run(run->provenance);
    if (!run_names_cells(run))
        return g_strdup("it has no provenance and names no cells, as BSB stores those only from "
                        "version 8");
    if (!own.storage_id || !own.state_id)
        return g_strdup("it does not say on which state of which network it ran");
    if (!network.storage_id || !network.state_id)
        return g_strdup("the network has no storage_id and state_id to compare with its own");
    if (same(own.state_id, network.state_id))
        return NULL;
    return g_strdup_printf("it ran on state %s of the network, which is now at state %s, so cells "
                           "may have been renumbered",
                           own.state_id, network.state_id);
}

/* ---- One run ---- */

static void run_clear(void *box)
{
    struct run *run = box;
    g_free(run->name);
    g_free(run->doubt);
    cJSON_Delete(run->provenance);
    g_ptr_array_unref(run->trains);
    g_ptr_array_unref(run->types);
    results_file_unref(run->file);
}

struct run *run_ref(const struct run *run)
{
    return g_atomic_rc_box_acquire((struct run *)run);
}

void run_unref(struct run *run)
{
    g_atomic_rc_box_release_full(run, run_clear);
}

bool run_counts_train(const struct run *run, const bsb_recording *train)
{
    if (!run_names_cells(run))
        return !train->kind && (!train->target_count || train->targets->id >= 0);
    return g_strcmp0(train->kind, "cell") == 0 && g_strcmp0(train->direction, "record") == 0;
}

static int compare_trains(const void *first, const void *second)
{
    const bsb_recording *a = *(void *const *)first;
    const bsb_recording *b = *(void *const *)second;
    if (a->start_ms != b->start_ms)
        return a->start_ms < b->start_ms ? -1 : 1;
    return (a->checkpoint > b->checkpoint) - (a->checkpoint < b->checkpoint);
}

static struct run *run_new(struct results_file *file, const bsb_run *stored)
{
    struct run *run = g_atomic_rc_box_new(struct run);
    *run = (struct run){.file = results_file_ref(file),
                        .stored = stored,
                        .provenance = stored->provenance ? json_read(stored->provenance) : NULL,
                        .trains = g_ptr_array_new(),
                        .types = g_ptr_array_new()};
    double last_ms = NAN;
    for (size_t i = 0; i < stored->train_count; i++) {
        last_ms = fmax(last_ms, stored->trains[i]->stop_ms);
        if (run_counts_train(run, stored->trains[i]))
            g_ptr_array_add(run->trains, (void *)stored->trains[i]);
    }
    g_ptr_array_sort(run->trains, compare_trains);
    double stated_ms =
        json_number(cJSON_GetObjectItemCaseSensitive(run->provenance, "duration_ms"));
    run->duration_ms = isfinite(stated_ms) ? stated_ms : last_ms;
    return run;
}

/* Keeps each type's highest id. */
static void note_cells(GHashTable *highest, const bsb_recording *train)
{
    const bsb_target *end = train->targets + train->target_count;
    for (const bsb_target *target = train->targets; target < end;) {
        const char *type = target->type;
        uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(highest, type));
        for (; target < end && target->type == type; target++)
            id = MAX(id, (uint64_t)target->id);
        g_hash_table_insert(highest, (char *)type, GSIZE_TO_POINTER(id));
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void find_types(struct run *run, GHashTable *highest)
{
    g_autoptr(GHashTable) rosters = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < run->trains->len; i++) {
        const bsb_recording *train = run->trains->pdata[i];
        if (!run_names_cells(run))
            g_hash_table_insert(highest, (char *)train->device, NULL);
        else if (train->target_count && g_hash_table_add(rosters, (void *)train->targets))
            note_cells(highest, train);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, highest);
    for (void *type; g_hash_table_iter_next(&each, &type, NULL);)
        g_ptr_array_add(run->types, type);
    g_ptr_array_sort(run->types, compare_texts);
}

/* Not even trust joins a run to cells that are not there. */
static bool check_cells(struct scope *scope, struct run *run, GHashTable *highest)
{
    for (unsigned i = 0; run->has_cells && i < run->types->len; i++) {
        const char *type = run->types->pdata[i];
        uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(highest, type));
        uint64_t count = 0;
        if (!ASK(scope, bsb_placement_count, &(bsb_cells){.type = type}, &count) &&
            !failed_with(ENOENT) && !failed_with(EINVAL) && !failed_on_damage())
            return false;
        if (id < count)
            continue;
        run->has_cells = false;
        g_free(run->doubt);
        run->doubt = g_strdup_printf("it recorded cell %" PRIu64 " of the type '%s', which the "
                                     "network does not have",
                                     id, type);
    }
    return true;
}

static bool add_run(struct scope *scope, struct runs *runs, struct run *run, struct origin network)
{
    g_autoptr(GHashTable) highest = g_hash_table_new(g_str_hash, g_str_equal);
    char *skipped =
        describe_foreign(run->file, run->stored, origin_of_run(run->provenance), network);
    skipped = skipped ? skipped : describe_fault(run->file, run->stored);
    if (skipped) {
        g_ptr_array_add(runs->skipped, skipped);
        return true;
    }
    find_types(run, highest);
    run->doubt = describe_doubt(run, network);
    run->matches = !run->doubt;
    run->is_trusted = results_files_are_trusted(scope->view->results);
    run->has_cells = run_names_cells(run);
    if (!check_cells(scope, run, highest))
        return false;
    run->is_joined = run->has_cells && (run->matches || run->is_trusted);
    g_ptr_array_add(runs->runs, run_ref(run));
    return true;
}

/* ---- All runs ---- */

/* The digits of the date and the time, in UTC. */
static uint64_t start_of(const struct run *run)
{
    enum { DIGITS = 14 };
    const cJSON *started = cJSON_GetObjectItemCaseSensitive(run->provenance, "started_at");
    const char *text = cJSON_IsString(started) ? started->valuestring : run->stored->created_at;
    uint64_t number = 0;
    for (size_t digits = 0; text && *text && digits < DIGITS; text++)
        if (g_ascii_isdigit(*text)) {
            number = number * 10 + (uint64_t)(*text - '0');
            digits++;
        }
    return number;
}

/* A start is known only to the second. The path breaks a tie, as it stays when a file is copied. */
static int compare_runs(const void *first, const void *second)
{
    const struct run *a = *(void *const *)first;
    const struct run *b = *(void *const *)second;
    if (start_of(a) != start_of(b))
        return start_of(a) < start_of(b) ? -1 : 1;
    if (a->file != b->file)
        return strcmp(a->file->path, b->file->path);
    return (a->stored->index > b->stored->index) - (a->stored->index < b->stored->index);
}

const char *name_take(GHashTable *taken, const char *name)
{
    /* Each name's value is the last number that was tried for it. */
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(taken, name));
    char *own = g_strdup(name);
    while (g_hash_table_contains(taken, own)) {
        g_free(own);
        own = g_strdup_printf("%s (%u)", name, ++number);
    }
    if (number)
        g_hash_table_insert(taken, g_strdup(name), GUINT_TO_POINTER(number));
    g_hash_table_insert(taken, own, GUINT_TO_POINTER(1));
    return own;
}

char *name_anew(GHashTable *taken, const char *stored)
{
    g_autofree char *valid = g_utf8_make_valid(stored, -1);
    return g_strdup(name_take(taken, valid));
}

static void name_runs(GPtrArray *runs)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_sort(runs, compare_runs);
    for (unsigned i = 0; i < runs->len; i++) {
        struct run *run = runs->pdata[i];
        run->name = name_anew(taken, run->stored->name);
    }
}

static uint64_t stamp_of(const struct runs *runs, bool is_trusted)
{
    uint64_t stamp = is_trusted;
    for (unsigned i = 0; i < runs->runs->len; i++)
        stamp = hash_number(stamp, run_identity(runs->runs->pdata[i]));
    for (unsigned i = 0; i < runs->skipped->len; i++)
        stamp = hash_text(stamp, runs->skipped->pdata[i]);
    return stamp;
}

static void runs_clear(void *box)
{
    struct runs *runs = box;
    g_ptr_array_unref(runs->runs);
    g_ptr_array_unref(runs->skipped);
}

void runs_unref(struct runs *runs)
{
    g_atomic_rc_box_release_full(runs, runs_clear);
}

/* A folder of new files takes long, and writers of the network should not wait for that. */
static bool open_files(struct scope *scope, const GPtrArray *files)
{
    bool has_left = false;
    for (unsigned i = 0; i < files->len; i++) {
        struct results_file *file = files->pdata[i];
        if (!file->is_open && scope->outermost && !scope->writes) {
            scope_end(scope);
            has_left = true;
        }
        if (!results_file_open(file))
            return false;
    }
    return !has_left || scope_read(scope, scope->view);
}

static struct runs *find_runs(struct scope *scope)
{
    g_autoptr(Runs) runs = g_atomic_rc_box_new(struct runs);
    *runs = (struct runs){g_ptr_array_new_with_free_func((GDestroyNotify)run_unref),
                          g_ptr_array_new_with_free_func(g_free),
                          .generation = scope->state.generation};
    g_autoptr(GPtrArray) files = results_files_get(scope->view->results);
    g_autoptr(cJSON) provenance = NULL;
    if (files->len && (!open_files(scope, files) || !load_provenance(scope, &provenance)))
        return NULL;
    for (unsigned i = 0; i < files->len; i++) {
        struct results_file *file = files->pdata[i];
        if (file->fault)
            g_ptr_array_add(runs->skipped, g_strdup(file->fault));
        for (size_t k = 0; file->results && k < file->results->count; k++) {
            g_autoptr(Run) run = run_new(file, &file->results->runs[k]);
            if (!add_run(scope, runs, run, origin_in(provenance)))
                return NULL;
        }
    }
    name_runs(runs->runs);
    runs->stamp = stamp_of(runs, results_files_are_trusted(scope->view->results));
    return g_steal_pointer(&runs);
}

/* Only the latest are kept, unlike a memo, as they hold on to what is known of their files. */
struct runs *runs_get(struct scope *scope)
{
    static const char key[] = "runs";
    g_autoptr(Runs) kept = cache_get(scope->view->memos, key);
    if (kept && !scope->writes && kept->generation == scope->state.generation)
        return g_steal_pointer(&kept);
    struct runs *runs = find_runs(scope);
    if (runs && !scope->writes)
        cache_put(scope->view->memos, key, runs, (size_t)runs->runs->len * RUN_BYTES,
                  (GDestroyNotify)runs_unref);
    return runs;
}

struct run *run_find(struct scope *scope, const char *name)
{
    g_autoptr(Runs) runs = runs_get(scope);
    for (unsigned i = 0; runs && i < runs->runs->len; i++)
        if (same(((const struct run *)runs->runs->pdata[i])->name, name))
            return run_ref(runs->runs->pdata[i]);
    if (runs)
        failure_set(ENOENT, "there is no such run");
    return NULL;
}

static bool check_run(const struct results_file *file, const bsb_run *stored, struct origin network,
                      void (*warn)(const char *fault))
{
    g_autoptr(cJSON) own = stored->provenance ? json_read(stored->provenance) : NULL;
    g_autofree char *foreign = describe_foreign(file, stored, origin_of_run(own), network);
    g_autofree char *fault = describe_fault(file, stored);
    if (fault && !foreign)
        warn(fault);
    return !foreign || fail(EINVAL, "%s", foreign);
}

bool runs_check_named(struct view *view, void (*warn)(const char *fault))
{
    /* Not in the lease, which would start a thread. Without a handle, the call opens the file. */
    struct scope scope = scope_pinned(view);
    g_autoptr(cJSON) provenance = NULL;
    if (!load_provenance(&scope, &provenance))
        return false;
    g_autoptr(GPtrArray) files = results_files_get(view->results);
    for (unsigned i = 0; i < files->len; i++) {
        struct results_file *file = files->pdata[i];
        if (!file->is_named)
            continue;
        if (!results_file_open(file))
            return false;
        if (file->fault)
            warn(file->fault);
        for (size_t k = 0; file->results && k < file->results->count; k++)
            if (!check_run(file, &file->results->runs[k], origin_in(provenance), warn))
                return false;
    }
    return true;
}
