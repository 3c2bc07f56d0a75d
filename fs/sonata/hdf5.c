#include "sonata/hdf5.h"

#include "sonata/circuit.h"

static const uint32_t zero = 0;

struct hdf5 {
    char *group;
    uint64_t size;
    int64_t type_id;
    GArray *items; /* for the engine */
    GArray *rows;  /* how to load each of those that is open */
    GPtrArray *paths;
};

static const char *path_of(struct hdf5 *file, const char *name)
{
    char *path = g_strconcat(file->group, name, NULL);
    g_ptr_array_add(file->paths, path);
    return path;
}

static void add(struct hdf5 *file, bsb_virtual_item item, struct rows rows)
{
    item.size = sizeof item;
    g_array_append_val(file->items, item);
    g_array_append_val(file->rows, rows);
}

static void add_values(struct hdf5 *file, bsb_virtual_kind kind, const char *path, const char *name,
                       bsb_element element, bsb_shape shape, const void *values)
{
    add(file, (bsb_virtual_item){0, kind, element, path, name, shape, values}, (struct rows){0});
}

static struct hdf5 *begin(const char *collection, const char *population, uint64_t size)
{
    static const uint32_t magic = 0x0A7A;
    static const uint32_t version[] = {0, 1};
    struct hdf5 *file = g_new(struct hdf5, 1);
    *file = (struct hdf5){g_strdup_printf("/%s/%s/", collection, population),
                          size,
                          type_id_of(population),
                          g_array_new(false, false, sizeof(bsb_virtual_item)),
                          g_array_new(false, false, sizeof(struct rows)),
                          g_ptr_array_new_with_free_func(g_free)};
    add_values(file, BSB_VIRTUAL_ATTRIBUTE, "/", "magic", BSB_UINT32, (bsb_shape){0}, &magic);
    add_values(file, BSB_VIRTUAL_ATTRIBUTE, "/", "version", BSB_UINT32, (bsb_shape){1, {2}},
               version);
    return file;
}

void hdf5_free(struct hdf5 *file)
{
    g_free(file->group);
    g_array_unref(file->items);
    g_array_unref(file->rows);
    g_ptr_array_unref(file->paths);
    g_free(file);
}

static void add_open(struct hdf5 *file, const char *name, bsb_element element, bsb_shape shape,
                     struct rows rows)
{
    rows.count = shape.dims[0];
    add(file, (bsb_virtual_item){0, BSB_VIRTUAL_OPEN, element, path_of(file, name), .shape = shape},
        rows);
}

void hdf5_add_column(struct hdf5 *file, const char *name, bsb_element element, struct rows rows)
{
    add_open(file, name, element, (bsb_shape){1, {file->size}}, rows);
}

void hdf5_add_ranges(struct hdf5 *file, const char *name, struct rows rows)
{
    add_open(file, name, BSB_UINT64, (bsb_shape){2, {rows.count, 2}}, rows);
}

void hdf5_add_constant(struct hdf5 *file, const char *name, bsb_element element, const void *value)
{
    add_values(file, BSB_VIRTUAL_CONSTANT, path_of(file, name), NULL, element,
               (bsb_shape){1, {file->size}}, value);
}

static bool load_row_numbers(struct scope *scope, const struct node *node, const void *data,
                             uint64_t first, size_t count, void *rows)
{
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)rows)[i] = first + i;
    return true;
}

static void add_row_numbers(struct hdf5 *file, const char *name)
{
    hdf5_add_column(file, name, BSB_UINT64,
                    (struct rows){.load = load_row_numbers, .is_derived = true});
}

struct hdf5 *hdf5_new_nodes(const char *type, uint64_t size)
{
    struct hdf5 *file = begin("nodes", type, size);
    hdf5_add_constant(file, "node_type_id", BSB_INT64, &file->type_id);
    hdf5_add_constant(file, "node_group_id", BSB_UINT32, &zero);
    add_row_numbers(file, "node_id");
    hdf5_add_link(file, "node_group_index", "node_id");
    return file;
}

struct hdf5 *hdf5_new_edges(const char *tag, uint64_t size)
{
    struct hdf5 *file = begin("edges", tag, size);
    hdf5_add_constant(file, "edge_type_id", BSB_INT64, &file->type_id);
    hdf5_add_constant(file, "edge_group_id", BSB_UINT32, &zero);
    /* First, as the kernel reads ahead into what follows the metadata. */
    add_row_numbers(file, "edge_group_index");
    return file;
}

/* As SONATA's enumeration, since a constant cannot be text. */
void hdf5_add_word(struct hdf5 *file, const char *attribute, const char *const *word)
{
    g_autofree char *library = g_strconcat("0/@library/", attribute, NULL);
    g_autofree char *column = g_strconcat("0/", attribute, NULL);
    hdf5_add_words(file, library, (bsb_names){1, word});
    hdf5_add_constant(file, column, BSB_UINT32, &zero);
}

void hdf5_add_words(struct hdf5 *file, const char *name, bsb_names words)
{
    add_values(file, BSB_VIRTUAL_STORED, path_of(file, name), NULL, BSB_TEXT,
               (bsb_shape){1, {words.count}}, words.names);
}

void hdf5_add_attribute(struct hdf5 *file, const char *name, const char *key,
                        const char *const *text)
{
    add_values(file, BSB_VIRTUAL_ATTRIBUTE, path_of(file, name), key, BSB_TEXT, (bsb_shape){0},
               text);
}

void hdf5_add_link(struct hdf5 *file, const char *name, const char *target)
{
    add_values(file, BSB_VIRTUAL_LINK, path_of(file, name), path_of(file, target), 0,
               (bsb_shape){0}, NULL);
}

struct hdf5 *hdf5_new_report(void)
{
    return begin("spikes", "", 0);
}

void hdf5_add_spikes(struct hdf5 *file, const char *type, struct rows ids, struct rows times)
{
    static const char *const orders[] = {"none", "by_id", "by_time"};
    static const bsb_choice by_time = {{G_N_ELEMENTS(orders), orders}, 2};
    static const char *const unit = "ms";
    g_free(file->group);
    file->group = g_strdup_printf("/spikes/%s/", type);
    file->size = ids.count;
    hdf5_add_column(file, "node_ids", BSB_UINT64, ids);
    hdf5_add_column(file, "timestamps", BSB_FLOAT64, times);
    hdf5_add_attribute(file, "timestamps", "units", &unit);
    add_values(file, BSB_VIRTUAL_CHOICE, path_of(file, ""), "sorting", 0, (bsb_shape){0}, &by_time);
}

bool hdf5_finish(struct hdf5 *file, struct scope *scope, struct source *source)
{
    AUTO_RESULT bsb_virtual_layout *layout = NULL;
    if (!scope_ok(scope, bsb_virtual_lay_out((const bsb_virtual_item *)file->items->data,
                                             file->items->len, &layout)))
        return false;
    for (size_t i = 0; i < layout->count; i++) {
        const bsb_virtual_extent *extent = &layout->extents[i];
        if (extent->bytes) {
            g_string_append_len(source_add_bytes(source), extent->bytes, (gssize)extent->size);
            continue;
        }
        struct rows rows = g_array_index(file->rows, struct rows, extent->item);
        rows.row_bytes = extent->size / rows.count;
        source_add_rows(source, rows);
    }
    return true;
}
