#include "resource/placement/column.h"

#include "base/util.h"
#include "h5/group.h"

#include <math.h>

enum { PADDING_NUMBERS = 1 << 16, CHUNK_NAME_BYTES = 24 };

const struct column columns[] = {
    [BSB_POSITION] = {"position", NUMBER_FLOAT, {1, {3}}, {.real = NAN}},
    [BSB_ROTATION] = {"rotation", NUMBER_FLOAT, {1, {3}}, {.real = NAN}},
    [BSB_MORPHOLOGY] = {"morphology", NUMBER_INTEGER, {0}, {.integer = -1}},
    [BSB_LABELS] = {"labels", NUMBER_INTEGER, {0}, {.integer = 0}},
    [BSB_ADDITIONAL] = {"additional", NUMBER_FLOAT, {0}, {.real = NAN}},
};

static struct table *open_table(struct call *call, const struct placed_chunk *chunk,
                                const struct column *column)
{
    POOL_AUTO char *path = pool_format(NULL, "%s/%s", chunk->path, column->name);
    return path ? table_open(call->h5, path) : NULL;
}

bool column_of_key(struct call *call, const char *key, const bsb_shape *shape,
                   struct column *column)
{
    *column = columns[BSB_ADDITIONAL];
    column->shape = *shape;
    column->name = call_format(call, "%s/%s", column->name, key);
    return column->name != NULL;
}

bool column_note_shape(struct placement *set, const char *key, const bsb_shape *shape)
{
    bsb_shape *noted = map_require_text(set->shapes, key);
    if (noted)
        *noted = *shape;
    return noted != NULL;
}

const bsb_chunks *column_chunks(struct call *call, struct placement *set)
{
    if (placement_has_many_unlisted(call, set)) {
        /* Otherwise HDF5 reads a block of the names again for nearly every one. */
        device_widen_cache(h5_file(call->h5));
        group_note_targets(call->h5, set->path);
    }
    return placement_order(call, set);
}

/* `*found` says whether the chunk has any of the column. */
static bool take_shape(struct call *call, struct placement *set, bsb_chunk id, const char *key,
                       struct column *column, bool *found)
{
    const struct placed_chunk *chunk = placement_note_chunk(set, id);
    const struct table *table = chunk ? open_table(call, chunk, column) : NULL;
    if (!table || !(*found = table->rows > 0))
        return table != NULL;
    column->shape = table->shape;
    return column_note_shape(set, key, &table->shape);
}

static bool find_any_chunk(const struct call *call, const struct placement *set, bsb_chunk *id)
{
    char name[CHUNK_NAME_BYTES];
    return H5Lget_name_by_idx(h5_file(call->h5), set->path, H5_INDEX_NAME, H5_ITER_NATIVE, 0, name,
                              sizeof name, H5P_DEFAULT) > 0 &&
           chunk_parse(name, strlen(name), id);
}

static bool find_shape(struct call *call, struct placement *set, const char *key,
                       struct column *column)
{
    bsb_chunk any;
    bool found = false;
    if (placement_has_many_unlisted(call, set) && find_any_chunk(call, set, &any) &&
        !take_shape(call, set, any, key, column, &found))
        return false;
    const bsb_chunks *order = found ? &(bsb_chunks){0} : column_chunks(call, set);
    for (size_t i = 0; order && !found && i < order->count; i++)
        if (!take_shape(call, set, order->ids[i], key, column, &found))
            return false;
    return order != NULL;
}

bool column_find(struct call *call, struct placement *set, bsb_column kind, const char *key,
                 struct column *column)
{
    if ((unsigned)kind > BSB_ADDITIONAL)
        return fail(BSB_EINVAL, "there is no column %d", kind);
    *column = columns[kind];
    if (kind != BSB_ADDITIONAL)
        return true;
    if (!given(key, "the key"))
        return false;
    const bsb_shape *known = map_find_text(set->shapes, key);
    if (known)
        return column_of_key(call, key, known, column);
    const bsb_names *keys = placement_keys(call, set);
    for (size_t i = 0; keys && i < keys->count; i++)
        if (strcmp(keys->names[i], key) == 0)
            return column_of_key(call, key, &(bsb_shape){0}, column) &&
                   find_shape(call, set, key, column);
    return keys && fail(BSB_ENOENT, "%s has no additional data '%s'", set->path, key);
}

struct table *column_table(struct call *call, const struct placed_chunk *chunk,
                           const struct column *column)
{
    struct table *table = open_table(call, chunk, column);
    if (!table || !table_expect(table, column->number, &column->shape))
        return NULL;
    if (table->rows <= chunk->cells)
        return table;
    error_set(BSB_ECORRUPT, "%s has %" PRIu64 " rows for %" PRIu64 " cells", table->path,
              table->rows, chunk->cells);
    return NULL;
}

static void fill_missing(const struct column *column, void *values, uint64_t numbers)
{
    if (numbers)
        memcpy(values, &column->missing, NUMBER_BYTES);
    for (uint64_t done = 1; done < numbers; done *= 2)
        memcpy((char *)values + done * NUMBER_BYTES, values,
               min_u64(done, numbers - done) * NUMBER_BYTES);
}

bool column_read(struct call *call, const struct placed_chunk *chunk, const struct column *column,
                 uint64_t first, uint64_t count, void *values)
{
    struct table *table = column_table(call, chunk, column);
    if (!table)
        return false;
    uint64_t width = shape_width(&column->shape);
    uint64_t stored = first < table->rows ? min_u64(count, table->rows - first) : 0;
    fill_missing(column, (char *)values + stored * width * NUMBER_BYTES, (count - stored) * width);
    return table_read(call->h5, table, column->number, first, stored, values);
}

/* Gives a table without rows one for each cell. */
static bool start_table(struct call *call, const struct placed_chunk *chunk,
                        const struct column *column, struct table *table)
{
    if (!table->exists && strchr(column->name, '/')) {
        HID_AUTO hid_t group = group_open(h5_file(call->h5), chunk->path);
        HID_AUTO hid_t additional =
            group < 0 ? group : group_require(group, columns[BSB_ADDITIONAL].name);
        if (additional < 0)
            return false;
    }
    return table_replace(call->h5, table, column->number, &column->shape, chunk->cells);
}

static bool pad(struct call *call, struct table *table, const struct column *column, uint64_t first,
                uint64_t end)
{
    if (first >= end)
        return true;
    uint64_t step = min_u64(end - first, divide_up(PADDING_NUMBERS, table->width));
    POOL_AUTO void *values = pool_raw(NULL, step * table->width, NUMBER_BYTES);
    if (values)
        fill_missing(column, values, step * table->width);
    bool ok = values != NULL;
    for (; ok && first < end; first += step)
        ok =
            table_write(call->h5, table, column->number, first, min_u64(step, end - first), values);
    return ok;
}

struct table *column_reserve(struct call *call, const struct placed_chunk *chunk,
                             const struct column *column, uint64_t first, uint64_t count)
{
    struct table *table = column_table(call, chunk, column);
    if (!table)
        return NULL;
    uint64_t stored = table->rows;
    bool suits = table->exists && table->number == column->number &&
                 shape_equal(&table->shape, &column->shape);
    bool ok = (stored || suits || start_table(call, chunk, column, table)) &&
              table_grow(call->h5, table, chunk->cells) &&
              pad(call, table, column, stored, first) &&
              pad(call, table, column, max_u64(stored, first + count), chunk->cells);
    return ok ? table : NULL;
}

bool column_write(struct call *call, const struct placed_chunk *chunk, const struct column *column,
                  uint64_t first, uint64_t count, const void *values)
{
    if (!values || !count) {
        const struct table *table = column_table(call, chunk, column);
        return table && (!table->rows || column_reserve(call, chunk, column, 0, 0));
    }
    struct table *table = column_reserve(call, chunk, column, first, count);
    return table && table_write(call->h5, table, column->number, first, count, values);
}
