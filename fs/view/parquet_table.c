#include "view/parquet_table.h"

static void table_free(void *state)
{
    struct parquet_table *table = state;
    for (size_t i = 0; i < table->width; i++)
        parquet_column_clear(&table->columns[i]);
    g_free(table->columns);
    g_free(table->handles);
    if (table->data)
        table->free_data(table->data);
    g_free(table);
}

struct parquet_table *parquet_table_new(struct source *source, column_fn *load, bounds_fn *bound)
{
    struct parquet_table *table = g_new(struct parquet_table, 1);
    *table = (struct parquet_table){
        .load = load, .bound = bound, .data = source->state, .free_data = source->free_state};
    source->state = table;
    source->free_state = table_free;
    return table;
}

void parquet_name_columns(struct parquet_table *table, const struct layout *layout, bsb_names keys)
{
    size_t own = 0;
    while (layout->columns[own].name)
        own++;
    table->width = own + keys.count;
    table->columns = g_new0(struct parquet_column, table->width);
    table->handles = g_new(struct column_of_table, table->width);
    for (size_t i = 0; i < table->width; i++) {
        enum field_type kind = i < own ? layout->columns[i].type : FIELD_REAL;
        table->handles[i].table = table;
        table->columns[i].name = i < own ? g_strdup(layout->columns[i].name)
                                         : columns_heading(layout, keys.names[i - own]);
        table->columns[i].type = kind == FIELD_INTEGER ? PARQUET_INTEGER
                                 : kind == FIELD_REAL  ? PARQUET_REAL
                                                       : PARQUET_TEXT;
    }
}

static bool load_pages(struct scope *scope, const struct node *node, const void *data,
                       uint64_t first, size_t count, void *pages)
{
    const struct column_of_table *handle = data;
    const struct parquet_table *table = handle->table;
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
    const struct parquet_table *table = source->state;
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
    const struct parquet_table *table = handle->table;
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
    const struct parquet_table *table = source->state;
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

bool parquet_lay_out(struct source *source)
{
    const struct parquet_table *table = source->state;
    uint64_t group_rows = parquet_group_rows(table->rows);
    g_string_append(source_add_bytes(source), PARQUET_MAGIC);
    for (uint64_t first = 0; first < table->rows; first += group_rows)
        for (size_t i = 0; i < table->width; i++)
            add_column_chunk(source, i, first, MIN(group_rows, table->rows - first));
    add_footer(source);
    return true;
}
