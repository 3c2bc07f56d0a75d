/* The Parquet files of the network. */
#include "census/degrees.h"
#include "format/labels.h"
#include "format/printers/csv.h"
#include "tree/cells.h"
#include "view/content.h"
#include "view/memo.h"
#include "view/parquet_table.h"

#include <inttypes.h>

/* Keeps one of each row's three numbers. */
static bool pick(int64_t *values, size_t count, size_t which)
{
    for (size_t i = 0; i < count; i++)
        values[i] = values[3 * i + which];
    return true;
}

/* ---- Connections ---- */

/* The chunks alone cannot bound `pre`: a row may name a cell that its chunk lacks, and then shows
 * any id. So the column is read when the footer is. Every process that opens the file does that,
 * and so a set with more rows than this has no bounds. */
enum { MAX_BOUNDED_CONNECTIONS = 1 << 25 };

static bool load_connections(struct scope *scope, const struct node *node,
                             const struct parquet_table *table, size_t column, uint64_t first,
                             size_t count, int64_t *values)
{
    bsb_location *ends[2] = {0};
    ends[column / 3] = (bsb_location *)values;
    return ASK(scope, bsb_connectivity_read, &(bsb_connections){.tag = node->object}, first, count,
               ends[0], ends[1]) &&
           pick(values, count, column % 3);
}

static bool scan_column(struct scope *scope, const void *question, struct memo *memo)
{
    const struct column_chunk *chunk = question;
    g_autofree int64_t *values = g_new(int64_t, (size_t)3 * PARQUET_PAGE_ROWS);
    struct parquet_bounds bounds = {INT64_MAX, INT64_MIN};
    for (uint64_t row = chunk->first; row < chunk->end; row += PARQUET_PAGE_ROWS) {
        size_t count = MIN(chunk->end - row, PARQUET_PAGE_ROWS);
        if (!load_connections(scope, chunk->node, chunk->table, chunk->column, row, count, values))
            return false;
        for (size_t i = 0; i < count; i++)
            bounds =
                (struct parquet_bounds){MIN(bounds.min, values[i]), MAX(bounds.max, values[i])};
    }
    memo->bytes = sizeof bounds;
    memo->value = memcpy(g_malloc(sizeof bounds), &bounds, sizeof bounds);
    return true;
}

static bool bound_connections(struct scope *scope, const struct column_chunk *chunk,
                              struct parquet_bounds *bounds)
{
    g_autoptr(Memo) memo = memo_get(scope, scan_column, chunk, "bounds %zu %" PRIu64 " %s",
                                    chunk->column, chunk->group, chunk->node->object);
    return memo && memcpy(bounds, memo->value, sizeof *bounds);
}

bool generate_connections_parquet(struct scope *scope, const struct node *node,
                                  struct source *source)
{
    struct parquet_table *table = parquet_table_new(source, load_connections, bound_connections);
    parquet_name_columns(table, &connection_columns, (bsb_names){0});
    if (!ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = node->object}, &table->rows))
        return false;
    table->columns[0].is_bounded = table->rows <= MAX_BOUNDED_CONNECTIONS;
    return source_follow(scope, source, "/connectivity", node->object) && parquet_lay_out(source);
}

/* ---- Pairs ---- */

struct pair_table {
    struct degrees *degrees;
    struct parquet_bounds *pre_bounds; /* by row group */
};

static void pair_table_free(void *data)
{
    struct pair_table *own = data;
    degrees_unref(own->degrees);
    g_free(own->pre_bounds);
    g_free(own);
}

static bool load_pairs(struct scope *scope, const struct node *node,
                       const struct parquet_table *table, size_t column, uint64_t first,
                       size_t count, int64_t *values)
{
    const struct pair_table *own = table->data;
    return pairs_read(scope, own->degrees, column, first, count, values);
}

static bool bound_pairs(struct scope *scope, const struct column_chunk *chunk,
                        struct parquet_bounds *bounds)
{
    const struct pair_table *own = chunk->table->data;
    *bounds = own->pre_bounds[chunk->group];
    return true;
}

/* The pairs are in the order of `pre`, and a cell has one for each of its partners. */
static void find_pre_bounds(struct parquet_table *table)
{
    struct pair_table *own = table->data;
    const struct degree *cells = own->degrees->of_cells[PRE];
    uint64_t rows = parquet_group_rows(table->rows);
    own->pre_bounds = g_new(struct parquet_bounds, table->rows / rows + 1);
    int64_t id = -1;
    for (uint64_t first = 0, passed = 0; first < table->rows; first += rows) {
        while (passed <= first)
            passed += cells[++id].partners;
        own->pre_bounds[first / rows].min = id;
        while (passed < MIN(first + rows, table->rows))
            passed += cells[++id].partners;
        own->pre_bounds[first / rows].max = id;
    }
    table->columns[PAIR_PRE].is_bounded = true;
}

static bool render_pairs(struct scope *scope, struct content *content, GString *out)
{
    static const struct column_spec columns[PAIR_COLUMNS + 1] = {
        {"pre", .type = FIELD_INTEGER},
        {"post", .type = FIELD_INTEGER},
        {"synapses", .type = FIELD_INTEGER},
    };
    struct degrees *degrees = degrees_get(scope, content, content->node->object, false);
    if (!degrees)
        return false;
    struct parquet_table *table = parquet_table_new(&content->source, load_pairs, bound_pairs);
    struct pair_table *own = table->data = g_new0(struct pair_table, 1);
    table->free_data = pair_table_free;
    own->degrees = degrees;
    table->rows = degrees_pairs(degrees);
    parquet_name_columns(table, &(struct layout){.columns = columns}, (bsb_names){0});
    find_pre_bounds(table);
    content->source.state_bytes = degrees_bytes(degrees);
    return parquet_lay_out(&content->source);
}

bool generate_pairs_parquet(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_pairs);
}

/* ---- Cells ---- */

struct cell_table {
    bsb_placement_layout *layout;
    bsb_labelsets *labelsets;
    GPtrArray *keys;
};

static void cell_table_free(void *data)
{
    struct cell_table *own = data;
    bsb_free(own->layout);
    bsb_free(own->labelsets);
    g_ptr_array_unref(own->keys);
    g_free(own);
}

static bool code_labels(const bsb_labelsets *sets, int64_t *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const bsb_labelset *set = labels_find(sets, keys[i]);
        if (!set)
            return false;
        keys[i] = set->labels.count ? set - sets->sets : -1;
    }
    return true;
}

static bool load_cells(struct scope *scope, const struct node *node,
                       const struct parquet_table *table, size_t column, uint64_t first,
                       size_t count, int64_t *values)
{
    bsb_cells cells = node_cells(node);
    const struct cell_table *own = table->data;
    double *reals = (double *)values;
    if (column >= CELL_KEYS)
        return ASK(scope, bsb_placement_read_additional, &cells,
                   own->keys->pdata[column - CELL_KEYS], first, count, reals);
    if (column == CELL_LABELS)
        return ASK(scope, bsb_placement_read_labels, &cells, first, count, values) &&
               code_labels(own->labelsets, values, count);
    if (column == CELL_MORPHOLOGY)
        return ASK(scope, bsb_placement_read_morphologies, &cells, first, count, values);
    if (column >= CELL_ROTATION)
        return ASK(scope, bsb_placement_read_rotations, &cells, first, count, reals) &&
               pick(values, count, column - CELL_ROTATION);
    if (column >= CELL_X)
        return ASK(scope, bsb_placement_read_positions, &cells, first, count, reals) &&
               pick(values, count, column - CELL_X);
    for (size_t i = 0; i < count; i++)
        values[i] =
            (int64_t)(column == CELL_ID ? first + i : layout_find(own->layout, first + i)->chunk);
    return true;
}

/* Both `id` and `chunk` ascend, and follow from the layout. */
static bool bound_cells(struct scope *scope, const struct column_chunk *chunk,
                        struct parquet_bounds *bounds)
{
    return load_cells(scope, chunk->node, chunk->table, chunk->column, chunk->first, 1,
                      &bounds->min) &&
           load_cells(scope, chunk->node, chunk->table, chunk->column, chunk->end - 1, 1,
                      &bounds->max);
}

static bool describe_cells(struct scope *scope, const bsb_cells *cells, struct source *source)
{
    struct parquet_table *table = source->state;
    struct cell_table *own = table->data;
    AUTO_RESULT bsb_column_info *rotations = NULL;
    AUTO_RESULT bsb_names *morphologies = NULL;
    if (!ASK(scope, bsb_placement_describe, cells, BSB_ROTATION, NULL, &rotations) ||
        !ASK(scope, bsb_placement_morphologies, cells, &morphologies) ||
        !ASK(scope, bsb_placement_labelsets, cells->type, &own->labelsets))
        return false;
    for (size_t axis = 0; axis < 3; axis++)
        table->columns[CELL_ROTATION + axis].all_null = !rotations->stored_rows;
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < own->labelsets->count; i++)
        g_ptr_array_add(labels, labels_join(own->labelsets->sets[i].labels));
    if (labels->len == 1 && same(labels->pdata[0], ""))
        g_ptr_array_set_size(labels, 0);
    parquet_set_words(&table->columns[CELL_LABELS], names_of(labels));
    parquet_set_words(&table->columns[CELL_MORPHOLOGY], *morphologies);
    source->state_bytes = own->layout->count * sizeof(bsb_chunk_cells);
    return true;
}

bool generate_cells_parquet(struct scope *scope, const struct node *node, struct source *source)
{
    bsb_cells cells = node_cells(node);
    struct parquet_table *table = parquet_table_new(source, load_cells, bound_cells);
    struct cell_table *own = table->data = g_new0(struct cell_table, 1);
    table->free_data = cell_table_free;
    own->keys = g_ptr_array_new_with_free_func(g_free);
    if (!ASK(scope, bsb_placement_count, &cells, &table->rows) ||
        !ASK(scope, bsb_placement_locate, &cells, &own->layout) ||
        !cells_list_keys(scope, &cells, own->keys))
        return false;
    parquet_name_columns(table, &cell_columns, names_of(own->keys));
    table->columns[CELL_ID].is_bounded = table->columns[CELL_CHUNK].is_bounded = true;
    return describe_cells(scope, &cells, source) &&
           source_follow(scope, source, "/placement", node->object) && parquet_lay_out(source);
}
