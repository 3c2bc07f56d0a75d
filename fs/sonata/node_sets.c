/* node_sets.json: TYPE, TYPE/LABEL, and LABEL for the cells of all types that have it. Labelled
 * cells are listed by id, which every reader understands. That takes one pass over the labels. */
#include "format/printers/csv.h"
#include "format/printers/json.h"
#include "sonata/circuit.h"
#include "sonata/tree.h"

enum { STEP_CELLS = 1 << 16 };
/* It is made whole in memory, as it is by its readers. This is over 25 million labelled cells. */
enum { MAX_BYTES = 256 << 20 };

struct sets {
    GString *out;
    GHashTable *taken;
    GTree *unions; /* for each label, the names of its sets */
};

static void text_free(void *text)
{
    g_string_free(text, true);
}

static int compare_texts(const void *a, const void *b, void *user)
{
    return strcmp(a, b);
}

static GTree *texts_new(void)
{
    return g_tree_new_full(compare_texts, NULL, g_free, text_free);
}

static GString *text_for(GTree *texts, const char *key)
{
    GString *text = g_tree_lookup(texts, key);
    if (!text)
        g_tree_insert(texts, g_strdup(key), text = g_string_new(NULL));
    return text;
}

static void put_string(GString *out, const char *text)
{
    g_autoptr(cJSON) json = json_text(text);
    json_print(out, json);
    g_string_truncate(out, out->len - 1);
}

static void begin_set(struct sets *sets, const char *name)
{
    g_string_append(sets->out, g_hash_table_size(sets->taken) ? ",\n\t" : "\n\t");
    g_hash_table_add(sets->taken, g_strdup(name));
    put_string(sets->out, name);
    g_string_append(sets->out, ": ");
}

/* For each label set, the lists of ids that its cells go into. A label stands as in cells.csv,
 * since libsonata refuses JSON with a lone surrogate. */
static GPtrArray *find_lists(const bsb_labelsets *labelsets, GTree *ids)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < labelsets->count; i++) {
        GPtrArray *lists = g_ptr_array_new();
        const bsb_names *labels = &labelsets->sets[i].labels;
        for (size_t k = 0; k < labels->count; k++) {
            g_autofree char *escaped = labels_join((bsb_names){1, &labels->names[k]});
            g_autofree char *label = g_utf8_make_valid(escaped, -1);
            g_ptr_array_add(lists, text_for(ids, label));
        }
        g_ptr_array_add(all, lists);
    }
    return all;
}

static bool collect_ids(struct scope *scope, struct content *content,
                        const struct population *nodes, size_t bytes, GTree *ids)
{
    AUTO_RESULT bsb_labelsets *labelsets = NULL;
    if (!ASK(scope, bsb_placement_labelsets, nodes->name, &labelsets))
        return false;
    g_autoptr(GPtrArray) all = find_lists(labelsets, ids);
    g_autofree int64_t *keys = g_new(int64_t, MIN(nodes->size, STEP_CELLS));
    for (uint64_t first = 0; g_tree_nnodes(ids) && first < nodes->size; first += STEP_CELLS) {
        size_t count = MIN(nodes->size - first, STEP_CELLS);
        if (!content_yield(content, scope) ||
            !ASK(scope, bsb_placement_read_labels, &(bsb_cells){.type = nodes->name}, first, count,
                 keys))
            return false;
        for (size_t i = 0; i < count; i++) {
            const bsb_labelset *set = bsb_labelsets_find(labelsets, keys[i]);
            if (!set)
                return fail(ESTALE, "the labels have changed while they were listed");
            const GPtrArray *lists = all->pdata[set - labelsets->sets];
            for (unsigned k = 0; k < lists->len; k++)
                csv_put_integer(lists->pdata[k], (int64_t)(first + i), ',');
            if ((bytes += lists->len * (integers_length(&(int64_t){(int64_t)(first + i)}, 1) + 1)) >
                MAX_BYTES)
                return fail(EIO, "too many labelled cells to list");
        }
    }
    return true;
}

struct labelled {
    struct sets *sets;
    const char *type;
};

static gboolean put_labelled(void *label, void *value, void *user)
{
    const struct labelled *labelled = user;
    const GString *ids = value;
    GString *out = labelled->sets->out;
    if (!ids->len)
        return false;
    /* No type has a slash, so this name is free. */
    g_autofree char *name = g_strconcat(labelled->type, "/", label, NULL);
    begin_set(labelled->sets, name);
    put_string(g_string_append(out, "{\"population\": "), labelled->type);
    g_string_append_len(g_string_append(out, ", \"node_id\": ["), ids->str, (gssize)ids->len - 1);
    g_string_append(out, "]}");
    GString *members = text_for(labelled->sets->unions, label);
    put_string(g_string_append(members, members->len ? ", " : ""), name);
    return false;
}

static gboolean put_union(void *label, void *members, void *user)
{
    struct sets *sets = user;
    if (!g_hash_table_contains(sets->taken, label)) {
        begin_set(sets, label);
        g_string_append_printf(sets->out, "[%s]", ((GString *)members)->str);
    }
    return false;
}

static bool put_sets(struct scope *scope, struct content *content, const struct circuit *circuit,
                     GString *out)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GTree) unions = texts_new();
    struct sets sets = {g_string_append_c(out, '{'), taken, unions};
    bool has_all_labels = true;
    for (size_t i = 0; i < circuit->types->count; i++) {
        const struct population *nodes = &circuit->nodes[i];
        if (nodes->left_out)
            continue;
        begin_set(&sets, nodes->name);
        put_string(g_string_append(out, "{\"population\": "), nodes->name);
        g_string_append_c(out, '}');
        g_autoptr(GTree) ids = texts_new();
        if (!nodes->damage && collect_ids(scope, content, nodes, out->len, ids)) {
            g_tree_foreach(ids, put_labelled, &(struct labelled){&sets, nodes->name});
            continue;
        }
        if (!nodes->damage && !failed_on_damage())
            return false;
        view_log(scope->view, content_node(content)->path, "%s",
                 nodes->damage ? nodes->damage : failure_current()->message);
        has_all_labels = false;
    }
    /* Without the labels of one type, a set over all types would lack cells and not show it. */
    if (has_all_labels)
        g_tree_foreach(unions, put_union, &sets);
    g_string_append(out, "\n}\n");
    return true;
}

static bool render(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Circuit) circuit = circuit_of_nodes(scope);
    return circuit && put_sets(scope, content, circuit, out);
}

/* bmtk stops at a node set whose population it was not given. */
static bool render_simulated(struct scope *scope, struct content *content, GString *out)
{
    g_autoptr(Circuit) circuit = circuit_of_nodes(scope);
    if (!circuit || !circuit_keep_simulated(scope, circuit))
        return false;
    return put_sets(scope, content, circuit, out);
}

bool generate_node_sets(struct scope *scope, const struct node *node, struct source *source)
{
    source->render = render;
    return true;
}

bool generate_simulated_sets(struct scope *scope, const struct node *node, struct source *source)
{
    source->render = render_simulated;
    return true;
}
