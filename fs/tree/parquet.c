/* The Parquet files. To the view, each page is one row of an extent, and so are the bounds of one
 * column in one row group. Readers skip rows by those bounds unseen, so they are always exact. */
#include "format/printers/parquet.h"
#include "census/degrees.h"
#include "format/columns.h"
#include "format/printers/csv.h"
#include "tree/cells.h"
#include "view/content.h"
#include "view/memo.h"

#include <inttypes.h>

struct table;

/* `values` has room for 3 numbers per row. */
typedef bool column_fn(struct scope *scope, const struct node *node, const struct table *table,
                       size_t column, uint64_t first, size_t count, int64_t *values);

/* The rows of one column in one row group. */
struct column_chunk {
    const struct node *node;
    const struct table *table;
    size_t column;
    uint64_t group, first, end;
};

typedef bool bounds_fn(struct scope *scope, const struct column_chunk *chunk,
                       struct parquet_bounds *bounds);

struct table {
    uint64_t rows;
    size_t width;
    struct parquet_column *columns;
    struct column_of_table {
        const struct table *table;
    } * handles; /* the data of each column's extents */
    column_fn *load;
    bounds_fn *bound;
    /* Of cells: */
    bsb_placement_layout *layout;
    bsb_labelsets *labelsets;
    GPtrArray *keys;
    /* Of pairs: */
    struct degrees *degrees;
    struct parquet_bounds *pre_bounds; /* by row group */
};

static void table_free(void *state)
{
    struct table *table = state;
    for (size_t i = 0; i < table->width; i++)
        parquet_column_clear(&table->columns[i]);
    g_free(table->columns);
    g_free(table->handles);
    bsb_free(table->layout);
    bsb_free(table->labelsets);
    g_ptr_array_unref(table->keys);
    g_clear_pointer(&table->degrees, degrees_unref);
    g_free(table->pre_bounds);
    g_free(table);
}

static struct table *table_new(struct source *source, column_fn *load, bounds_fn *bound)
{
    struct table *table = source->state = g_new(struct table, 1);
    *table = (struct table){
        .load = load, .bound = bound, .keys = g_ptr_array_new_with_free_func(g_free)};
    source->free_state = table_free;
    return table;
}

/* The columns of the CSV file. */
static void table_name_columns(struct table *table, const struct layout *layout)
{
    size_t own = 0;
    while (layout->columns[own].name)
        own++;
    table->width = own + table->keys->len;
    table->columns = g_new0(struct parquet_column, table->width);
    table->handles = g_new(struct column_of_table, table->width);
    for (size_t i = 0; i < table->width; i++) {
        enum field_type kind = i < own ? layout->columns[i].type : FIELD_REAL;
        table->handles[i].table = table;
        table->columns[i].name = i < own ? g_strdup(layout->columns[i].name)
                                         : columns_heading(layout, table->keys->pdata[i - own]);
        table->columns[i].type = kind == FIELD_INTEGER ? PARQUET_INTEGER
                                 : kind == FIELD_REAL  ? PARQUET_REAL
                                                       : PARQUET_TEXT;
    }
}

static bool load_pages(struct scope *scope, const struct node *node, const void *data,
                       uint64_t first, size_t count, void *pages)
{
    const struct column_of_table *handle = data;
    const struct table *table = handle->table;
    size_t index = (size_t)(handle - table->handles);
    const struct parquet_column *column = &table->columns[index];
    g_autofree int64_t *values = g_new(int64_t, (size_t)3 * PARQUET_PAGE_ROWS);
    char *page = pages;
    for (uint64_t row = first * PARQUET_PAGE_ROWS; count--; row += PARQUET_PAGE_ROWS) {
        size_t rows = MIN(table->rows - row, PARQUET_PAGE_ROWS);
        if (!column->all_null && !table->load(scope, node, table, index, row, rows, values))
            return false;
        parquet_fill_page(column, values, rows, page);
        page += parquet_page_bytes(column, rows);
    }
    return true;
}

static bool load_dictionary(struct scope *scope, const struct node *node, const void *data,
                            uint64_t first, size_t count, void *bytes)
{
    return memcpy(bytes, (const char *)data + first, count);
}

static void add_column_chunk(struct source *source, size_t index, uint64_t first, uint64_t rows)
{
    const struct table *table = source->state;
    const struct parquet_column *column = &table->columns[index];
    size_t rest = rows % PARQUET_PAGE_ROWS;
    if (column->dictionary)
        source_add_rows(source, (struct rows){.count = column->dictionary->len,
                                              .row_bytes = 1,
                                              .load = load_dictionary,
                                              .data = column->dictionary->str});
    struct rows pages = {first / PARQUET_PAGE_ROWS, rows / PARQUET_PAGE_ROWS,
                         parquet_page_bytes(column, PARQUET_PAGE_ROWS), load_pages,
                         .data = &table->handles[index]};
    source_add_rows(source, pages);
    pages.first += pages.count;
    pages.count = rest > 0;
    pages.row_bytes = parquet_page_bytes(column, rest);
    source_add_rows(source, pages);
}

static bool load_bounds(struct scope *scope, const struct node *node, const void *data,
                        uint64_t group, size_t count, void *bytes)
{
    const struct column_of_table *handle = data;
    const struct table *table = handle->table;
    uint64_t rows = parquet_group_rows(table->rows);
    struct column_chunk chunk = {node,  table,        (size_t)(handle - table->handles),
                                 group, group * rows, MIN((group + 1) * rows, table->rows)};
    struct parquet_bounds bounds;
    if (!table->bound(scope, &chunk, &bounds))
        return false;
    parquet_fill_bounds(bounds, bytes);
    return true;
}

static void add_footer(struct source *source)
{
    const struct table *table = source->state;
    g_autoptr(GString) footer = g_string_new(NULL);
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(size_t));
    parquet_put_footer(footer, gaps, table->columns, table->width, table->rows);
    size_t done = 0;
    for (size_t group = 0, gap = 0; gap < gaps->len; group++)
        for (size_t i = 0; i < table->width; i++) {
            if (!table->columns[i].is_bounded)
                continue;
            size_t start = g_array_index(gaps, size_t, gap++);
            g_string_append_len(source_add_bytes(source), footer->str + done,
                                (gssize)(start - done));
            source_add_rows(source, (struct rows){group, 1, PARQUET_BOUNDS_BYTES, load_bounds,
                                                  &table->handles[i], .is_derived = true});
            done = start + PARQUET_BOUNDS_BYTES;
        }
    g_string_append_len(source_add_bytes(source), footer->str + done, (gssize)(footer->len - done));
}

static bool lay_out(struct source *source)
{
    const struct table *table = source->state;
    uint64_t group_rows = parquet_group_rows(table->rows);
    g_string_append(source_add_bytes(source), PARQUET_MAGIC);
    for (uint64_t first = 0; first < table->rows; first += group_rows)
        for (size_t i = 0; i < table->width; i++)
            add_column_chunk(source, i, first, MIN(group_rows, table->rows - first));
    add_footer(source);
    return true;
}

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
                             const struct table *table, size_t column, uint64_t first, size_t count,
                             int64_t *values)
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
    struct table *table = table_new(source, load_connections, bound_connections);
    table_name_columns(table, &connection_columns);
    if (!ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = node->object}, &table->rows))
        return false;
    table->columns[0].is_bounded = table->rows <= MAX_BOUNDED_CONNECTIONS;
    return source_follow(scope, source, "/connectivity", node->object) && lay_out(source);
}

/* ---- Pairs ---- */

static bool load_pairs(struct scope *scope, const struct node *node, const struct table *table,
                       size_t column, uint64_t first, size_t count, int64_t *values)
{
    return pairs_read(scope, table->degrees, column, first, count, values);
}

static bool bound_pairs(struct scope *scope, const struct column_chunk *chunk,
                        struct parquet_bounds *bounds)
{
    *bounds = chunk->table->pre_bounds[chunk->group];
    return true;
}

/* The pairs are in the order of `pre`, and a cell has one for each of its partners. */
static void find_pre_bounds(struct table *table)
{
    const struct degree *cells = table->degrees->of_cells[PRE];
    uint64_t rows = parquet_group_rows(table->rows);
    table->pre_bounds = g_new(struct parquet_bounds, table->rows / rows + 1);
    int64_t id = -1;
    for (uint64_t first = 0, passed = 0; first < table->rows; first += rows) {
        while (passed <= first)
            passed += cells[++id].partners;
        table->pre_bounds[first / rows].min = id;
        while (passed < MIN(first + rows, table->rows))
            passed += cells[++id].partners;
        table->pre_bounds[first / rows].max = id;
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
    struct table *table = table_new(&content->source, load_pairs, bound_pairs);
    table->degrees = degrees;
    table->rows = degrees_pairs(degrees);
    table_name_columns(table, &(struct layout){.columns = columns});
    find_pre_bounds(table);
    content->source.state_bytes = degrees_bytes(degrees);
    return lay_out(&content->source);
}

bool generate_pairs_parquet(struct scope *scope, const struct node *node, struct source *source)
{
    return (source->render = render_pairs);
}

/* ---- Cells ---- */

static bool code_labels(const bsb_labelsets *sets, int64_t *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const bsb_labelset *set = bsb_labelsets_find(sets, keys[i]);
        if (!set)
            return fail(EIO, "the set does not define the labels %" PRId64, keys[i]);
        keys[i] = set->labels.count ? set - sets->sets : -1;
    }
    return true;
}

static bool load_cells(struct scope *scope, const struct node *node, const struct table *table,
                       size_t column, uint64_t first, size_t count, int64_t *values)
{
    bsb_cells cells = node_cells(node);
    double *reals = (double *)values;
    if (column >= CELL_KEYS)
        return ASK(scope, bsb_placement_read_additional, &cells,
                   table->keys->pdata[column - CELL_KEYS], first, count, reals);
    if (column == CELL_LABELS)
        return ASK(scope, bsb_placement_read_labels, &cells, first, count, values) &&
               code_labels(table->labelsets, values, count);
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
            (int64_t)(column == CELL_ID ? first + i : layout_find(table->layout, first + i)->chunk);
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
    struct table *table = source->state;
    AUTO_RESULT bsb_column_info *rotations = NULL;
    AUTO_RESULT bsb_names *morphologies = NULL;
    if (!ASK(scope, bsb_placement_describe, cells, BSB_ROTATION, NULL, &rotations) ||
        !ASK(scope, bsb_placement_morphologies, cells, &morphologies) ||
        !ASK(scope, bsb_placement_labelsets, cells->type, &table->labelsets))
        return false;
    for (size_t axis = 0; axis < 3; axis++)
        table->columns[CELL_ROTATION + axis].all_null = !rotations->stored_rows;
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < table->labelsets->count; i++)
        g_ptr_array_add(labels, labels_join(table->labelsets->sets[i].labels));
    if (labels->len == 1 && same(labels->pdata[0], ""))
        g_ptr_array_set_size(labels, 0);
    parquet_set_words(&table->columns[CELL_LABELS], names_of(labels));
    parquet_set_words(&table->columns[CELL_MORPHOLOGY], *morphologies);
    source->state_bytes = table->layout->count * sizeof(bsb_chunk_cells);
    return true;
}

bool generate_cells_parquet(struct scope *scope, const struct node *node, struct source *source)
{
    bsb_cells cells = node_cells(node);
    struct table *table = table_new(source, load_cells, bound_cells);
    if (!ASK(scope, bsb_placement_count, &cells, &table->rows) ||
        !ASK(scope, bsb_placement_locate, &cells, &table->layout) ||
        !cells_list_keys(scope, &cells, table->keys))
        return false;
    table_name_columns(table, &cell_columns);
    table->columns[CELL_ID].is_bounded = table->columns[CELL_CHUNK].is_bounded = true;
    return describe_cells(scope, &cells, source) &&
           source_follow(scope, source, "/placement", node->object) && lay_out(source);
}
