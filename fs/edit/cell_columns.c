#include "edit/cell_columns.h"

/* Every value has the size of a double. */
struct cell_column {
    bsb_additional whole; /* with no values if the chunk does not store the column */
    uint64_t width;
};

struct cell_columns {
    const char *type;
    uint64_t count;
    bsb_names *keys, *morphologies;
    bsb_labelsets *labelsets;
    GArray *columns; /* by bsb_column, and from BSB_ADDITIONAL on by key */
};

static void column_clear(void *item)
{
    g_free((void *)((struct cell_column *)item)->whole.data.values);
}

void cell_columns_free(struct cell_columns *columns)
{
    g_array_unref(columns->columns);
    bsb_free(columns->keys);
    bsb_free(columns->morphologies);
    bsb_free(columns->labelsets);
    g_free(columns);
}

static bool read_values(struct scope *scope, const bsb_cells *cells, bsb_column kind,
                        const char *key, uint64_t count, void *values)
{
    switch (kind) {
    case BSB_POSITION:
        return ASK(scope, bsb_placement_read_positions, cells, 0, count, values);
    case BSB_ROTATION:
        return ASK(scope, bsb_placement_read_rotations, cells, 0, count, values);
    case BSB_MORPHOLOGY:
        return ASK(scope, bsb_placement_read_morphologies, cells, 0, count, values);
    case BSB_LABELS:
        return ASK(scope, bsb_placement_read_labels, cells, 0, count, values);
    default:
        return ASK(scope, bsb_placement_read_additional, cells, key, 0, count, values);
    }
}

static bool load_column(struct cell_columns *columns, struct scope *scope, const bsb_cells *cells,
                        bsb_column kind, const char *key)
{
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(scope, bsb_placement_describe, cells, kind, key, &info))
        return false;
    double *values =
        info->stored_rows ? allocate(columns->count, info->width * sizeof *values) : NULL;
    struct cell_column column = {{key, info->shape, {columns->count, values}}, info->width};
    g_array_append_val(columns->columns, column);
    return !info->stored_rows ||
           (values && read_values(scope, cells, kind, key, columns->count, values));
}

struct cell_columns *cell_columns_load(struct scope *scope, const char *type, bsb_chunk chunk)
{
    bsb_cells cells = {type, .chunks = {1, &chunk}};
    g_autoptr(CellColumns) columns = g_new(struct cell_columns, 1);
    *columns = (struct cell_columns){
        type, .columns = g_array_new(false, false, sizeof(struct cell_column))};
    g_array_set_clear_func(columns->columns, column_clear);
    bool ok = ASK(scope, bsb_placement_count, &cells, &columns->count) &&
              ASK(scope, bsb_placement_keys, type, &columns->keys) &&
              ASK(scope, bsb_placement_morphologies, &cells, &columns->morphologies) &&
              ASK(scope, bsb_placement_labelsets, type, &columns->labelsets);
    for (bsb_column kind = BSB_POSITION; ok && kind < BSB_ADDITIONAL; kind++)
        ok = load_column(columns, scope, &cells, kind, NULL);
    for (size_t i = 0; ok && i < columns->keys->count; i++)
        ok = load_column(columns, scope, &cells, BSB_ADDITIONAL, columns->keys->names[i]);
    return ok ? g_steal_pointer(&columns) : NULL;
}

uint64_t cell_columns_count(const struct cell_columns *columns)
{
    return columns->count;
}

void cell_columns_set_key(struct cell_columns *columns, const char *key, double *values)
{
    for (unsigned i = columns->columns->len; i-- > BSB_ADDITIONAL;)
        if (same(g_array_index(columns->columns, struct cell_column, i).whole.key, key))
            g_array_remove_index(columns->columns, i);
    struct cell_column column = {{key, .data = {columns->count, values}}, 1};
    g_array_append_val(columns->columns, column);
}

static bool pick(const struct cell_column *column, const uint64_t *rows, size_t count,
                 GPtrArray *memory, bsb_additional *picked)
{
    const double *all = column->whole.data.values;
    size_t row_bytes = column->width * sizeof *all;
    double *values = all ? allocate(count, row_bytes) : NULL;
    g_ptr_array_add(memory, values);
    for (size_t i = 0; values && i < count; i++)
        memcpy(values + i * column->width, all + rows[i] * column->width, row_bytes);
    *picked = column->whole;
    picked->data = (bsb_floats){values ? count : 0, values};
    return values || !all;
}

static bsb_integers integers_of(bsb_floats column)
{
    return (bsb_integers){column.rows, (const int64_t *)column.values};
}

bool cell_columns_append(const struct cell_columns *columns, struct scope *scope, bsb_chunk chunk,
                         const uint64_t *rows, size_t count, unsigned flags)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autofree bsb_additional *picked = g_new0(bsb_additional, columns->columns->len);
    size_t used = 0;
    for (unsigned i = 0; i < columns->columns->len; i++) {
        if (!pick(&g_array_index(columns->columns, struct cell_column, i), rows, count, memory,
                  &picked[used]))
            return false;
        used += i < BSB_ADDITIONAL || picked[used].data.values;
    }
    bsb_batch batch = {
        .chunk = chunk,
        .entities = picked[BSB_POSITION].data.values ? 0 : count,
        .positions = picked[BSB_POSITION].data,
        .rotations = picked[BSB_ROTATION].data,
        .labels = integers_of(picked[BSB_LABELS].data),
        .labelsets = *columns->labelsets,
        .additional_count = used - BSB_ADDITIONAL,
        .additional = picked + BSB_ADDITIONAL,
    };
    /* An append would make up rotations for cells that have a morphology and none. */
    bsb_batch shapes = {.chunk = chunk,
                        .morphologies = integers_of(picked[BSB_MORPHOLOGY].data),
                        .morphology_names = *columns->morphologies};
    flags |= BSB_AS_STORED | BSB_FORCE;
    return ASK(scope, bsb_placement_append, columns->type, &batch, flags) &&
           (!shapes.morphologies.values ||
            ASK(scope, bsb_placement_update, columns->type, &shapes, flags));
}
