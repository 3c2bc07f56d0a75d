#include "resource/common/chunk.h"

#include "base/json.h"
#include "base/util.h"
#include "h5/group.h"

#include <math.h>
#include <stdlib.h>

#define LAST_CHUNK (((bsb_chunk)1 << 48) - 1)

bool chunk_check(bsb_chunk chunk)
{
    return chunk <= LAST_CHUNK ||
           fail(BSB_ERANGE, "chunk " CHUNK_FORMAT " is not three int16 coordinates", chunk);
}

bsb_chunk chunk_pack(const int16_t xyz[3])
{
    return (uint16_t)xyz[0] | (bsb_chunk)(uint16_t)xyz[1] << 16 | (bsb_chunk)(uint16_t)xyz[2] << 32;
}

void bsb_chunk_coordinates(bsb_chunk chunk, int16_t xyz[3])
{
    for (int axis = 0; axis < 3; axis++)
        xyz[axis] = (int16_t)(uint16_t)(chunk >> 16 * axis);
}

static bool from_coordinates(const double xyz[3], bsb_chunk *chunk)
{
    int16_t narrow[3];
    for (int axis = 0; axis < 3; axis++) {
        if (!(xyz[axis] >= INT16_MIN && xyz[axis] <= INT16_MAX))
            return fail(BSB_ERANGE, "chunk (%.0f, %.0f, %.0f) is outside -32768 to 32767", xyz[0],
                        xyz[1], xyz[2]);
        narrow[axis] = (int16_t)xyz[axis];
    }
    if (chunk)
        *chunk = chunk_pack(narrow);
    return given(chunk, "the chunk pointer");
}

bsb_status bsb_chunk_from_coordinates(int64_t x, int64_t y, int64_t z, bsb_chunk *chunk)
{
    return error_report(from_coordinates((double[]){(double)x, (double)y, (double)z}, chunk), NULL);
}

bsb_status bsb_chunk_from_position(const double xyz[3], const double chunk_size[3],
                                   bsb_chunk *chunk)
{
    double box[3];
    for (int axis = 0; axis < 3; axis++)
        box[axis] = floor(xyz[axis] / chunk_size[axis]);
    return error_report(from_coordinates(box, chunk), NULL);
}

bool chunk_parse(const char *name, size_t length, bsb_chunk *chunk)
{
    int64_t number;
    if (*name == '-' || (*name == '0' && length > 1) ||
        !json_integer((struct json){name, name + length}, &number))
        return false;
    *chunk = (bsb_chunk)number;
    return *chunk <= LAST_CHUNK;
}

bool chunks_list(void *owner, hid_t parent, const char *path, bsb_chunks *chunks)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    bsb_names names;
    if (!scratch || !group_list(scratch, parent, path, &names))
        return false;
    bsb_chunk *ids = pool_raw(owner, names.count, sizeof *ids);
    if (!ids)
        return false;
    *chunks = (bsb_chunks){0, ids};
    for (size_t i = 0; i < names.count; i++)
        chunks->count += chunk_parse(names.names[i], strlen(names.names[i]), &ids[chunks->count]);
    qsort(ids, chunks->count, sizeof *ids, compare_u64);
    return true;
}

bool chunks_normalize(void *owner, bsb_chunks filter, bsb_chunks *sorted)
{
    *sorted = (bsb_chunks){0};
    if (!filter.ids)
        return true;
    bsb_chunk *ids = pool_copy(owner, filter.ids, filter.count, sizeof *ids);
    if (!ids)
        return false;
    qsort(ids, filter.count, sizeof *ids, compare_u64);
    for (size_t i = 0; i < filter.count; i++)
        if (i == 0 || ids[i] != ids[sorted->count - 1])
            ids[sorted->count++] = ids[i];
    sorted->ids = ids;
    return true;
}

bool chunks_select(const bsb_chunks *sorted_filter, bsb_chunk chunk)
{
    return !sorted_filter->ids ||
           bsearch(&chunk, sorted_filter->ids, sorted_filter->count, sizeof chunk, compare_u64);
}

bsb_chunks *chunks_clone(void *owner, const bsb_chunks *chunks)
{
    bsb_chunks *copy = pool_new(owner, bsb_chunks);
    return copy && chunks_normalize(copy, *chunks, copy) ? copy : NULL;
}
