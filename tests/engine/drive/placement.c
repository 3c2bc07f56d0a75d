#include "wire.h"

#define CELLS cells_of(request)

OP(placement_create)
{
    return bsb_placement_create(engine, handle, TEXT("type"), flags);
}
OP(placement_require)
{
    return bsb_placement_require(engine, handle, TEXT("type"), flags);
}
OP(placement_remove)
{
    return bsb_placement_remove(engine, handle, TEXT("type"), flags);
}
OP(placement_clear)
{
    return bsb_placement_clear(engine, handle, TEXT("type"), chunks_of(request, "chunks"), flags);
}

static bsb_floats floats_of(const cJSON *object, const char *key, size_t width)
{
    bsb_floats floats;
    floats.values = array_of(object, key, width * sizeof(double), &floats.rows);
    return floats;
}

static bsb_integers integers_of(const char *key)
{
    bsb_integers integers;
    integers.values = array_of(request, key, sizeof(int64_t), &integers.rows);
    return integers;
}

static bsb_additional additional_of(const cJSON *item)
{
    size_t rank;
    size_t width = 1;
    const uint64_t *dims = array_of(item, "shape", sizeof *dims, &rank);
    bsb_additional additional = {item->string, .shape.rank = (unsigned)rank};
    for (size_t i = 0; i < rank; i++)
        width *= additional.shape.dims[i] = dims[i];
    additional.data = floats_of(item, "values", width);
    return additional;
}

static const bsb_batch *batch(void)
{
    const cJSON *given = item_of(request, "additional");
    const double *size = array_of(request, "chunk_size", 1, NULL);
    bsb_additional *additional = room((size_t)cJSON_GetArraySize(given), sizeof *additional);
    bsb_batch *made = room(1, sizeof *made);
    *made = (bsb_batch){.chunk = NUMBER("chunk"),
                        .entities = NUMBER("entities"),
                        .positions = floats_of(request, "positions", 3),
                        .rotations = floats_of(request, "rotations", 3),
                        .morphologies = integers_of("morphologies"),
                        .morphology_names = names_of(request, "morphology_names"),
                        .labels = integers_of("keys"),
                        .labelsets = labelsets_of(request, "labelsets"),
                        .additional = additional};
    for (int axis = 0; size && axis < 3; axis++)
        made->chunk_size[axis] = size[axis];
    for (const cJSON *item = given ? given->child : NULL; item; item = item->next)
        additional[made->additional_count++] = additional_of(item);
    return made;
}

OP(placement_append)
{
    return bsb_placement_append(engine, handle, TEXT("type"), batch(), flags);
}
OP(placement_update)
{
    return bsb_placement_update(engine, handle, TEXT("type"), batch(), flags);
}

static bsb_status relabel(typeof(bsb_placement_label) *by_rows,
                          typeof(bsb_placement_label_mask) *by_mask)
{
    size_t count;
    const bool *mask = array_of(request, "mask", sizeof *mask, &count);
    bsb_integers rows = integers_of("rows");
    bsb_names labels = names_of(request, "labels");
    return mask ? by_mask(engine, handle, CELLS, labels, mask, count, flags)
                : by_rows(engine, handle, CELLS, labels, rows.values, rows.rows, flags);
}

OP(placement_label)
{
    return relabel(bsb_placement_label, bsb_placement_label_mask);
}
OP(placement_unlabel)
{
    return relabel(bsb_placement_unlabel, bsb_placement_unlabel_mask);
}

OP(placement_list)
{
    bsb_names **names = result_slot();
    return give_names(bsb_placement_list(engine, handle, names), names);
}

OP(placement_has)
{
    bool has;
    return give_truth(bsb_placement_has(engine, handle, TEXT("type"), &has), &has);
}

OP(placement_chunks)
{
    bsb_chunks **chunks = result_slot();
    return give_chunks(bsb_placement_chunks(engine, handle, TEXT("type"), chunks), chunks);
}

OP(placement_count)
{
    uint64_t count;
    return give_count(bsb_placement_count(engine, handle, CELLS, &count), &count);
}

OP(placement_locate)
{
    bsb_placement_layout **layout = result_slot();
    bsb_status status = bsb_placement_locate(engine, handle, CELLS, layout);
    return status
               ? status
               : give_array(status, (*layout)->chunks, (*layout)->count, sizeof(bsb_chunk_cells));
}

OP(placement_describe)
{
    bsb_column_info **info = result_slot();
    bsb_status status = bsb_placement_describe(engine, handle, CELLS, (bsb_column)NUMBER("column"),
                                               TEXT("key"), info);
    if (status == BSB_OK) {
        put_array("shape", (*info)->shape.dims, (*info)->shape.rank, sizeof(uint64_t));
        put_number("stored_rows", (double)(*info)->stored_rows);
        put_array("fingerprint", &(*info)->fingerprint, 1, sizeof(uint64_t));
    }
    return status;
}

OP(placement_keys)
{
    bsb_names **keys = result_slot();
    return give_names(bsb_placement_keys(engine, handle, TEXT("type"), keys), keys);
}

OP(placement_labelsets)
{
    bsb_labelsets **sets = result_slot();
    bsb_status status = bsb_placement_labelsets(engine, handle, TEXT("type"), sets);
    if (status == BSB_OK)
        put_labelsets("value", *sets);
    return status;
}

OP(placement_morphologies)
{
    bsb_names **names = result_slot();
    return give_names(bsb_placement_morphologies(engine, handle, CELLS, names), names);
}

/* Every column has 8-byte numbers, "width" of them for each cell. */
#define READ(function, ...)                                                                        \
    size_t numbers = NUMBER("count") * NUMBER("width");                                            \
    void *values = room(numbers, 8);                                                               \
    return give_array(                                                                             \
        function(engine, handle, __VA_ARGS__, NUMBER("first"), NUMBER("count"), values), values,   \
        numbers, 8)

OP(placement_read_ids)
{
    READ(bsb_placement_read_ids, CELLS);
}
OP(placement_read_positions)
{
    READ(bsb_placement_read_positions, CELLS);
}
OP(placement_read_rotations)
{
    READ(bsb_placement_read_rotations, CELLS);
}
OP(placement_read_morphologies)
{
    READ(bsb_placement_read_morphologies, CELLS);
}
OP(placement_read_labels)
{
    READ(bsb_placement_read_labels, CELLS);
}
OP(placement_read_additional)
{
    READ(bsb_placement_read_additional, CELLS, TEXT("key"));
}

OP(placement_find_rows)
{
    bsb_integers ids = integers_of("ids");
    int64_t *rows = room(ids.rows, sizeof *rows);
    return give_array(bsb_placement_find_rows(engine, handle, CELLS, ids.values, ids.rows, rows),
                      rows, ids.rows, sizeof *rows);
}

OP(placement_rename)
{
    return bsb_placement_rename(engine, handle, TEXT("type"), TEXT("to"), flags);
}
OP(placement_truncate)
{
    return bsb_placement_truncate(engine, handle, TEXT("type"), NUMBER("chunk"), NUMBER("cells"),
                                  flags);
}
