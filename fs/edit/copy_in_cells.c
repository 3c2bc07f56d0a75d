/* A placement set is first made as it was, from its arrays and from the info.json of its chunks.
 * Its cells.csv then edits it in place, and gives it the morphologies and the labels. */
#include "edit/copy_in.h"
#include "edit/importer.h"
#include "format/npy.h"
#include "format/number.h"

#include <inttypes.h>
#include <math.h>

struct array {
    char *name; /* "position", "rotation" or "additional/KEY" */
    const char *key;
    bsb_shape shape;
    uint64_t width;
    uint64_t start; /* of its numbers, in the staged file */
};

struct placed_chunk {
    bsb_chunk id;
    uint64_t cells;
    cJSON *info;
};

struct placed {
    GArray *chunks; /* in order */
    GArray *arrays; /* the positions, the rotations, the keys */
    uint64_t cells;
    double chunk_size[3]; /* zeros if unknown */
    int fd;
    uint64_t size;
};

static void array_clear(void *array)
{
    g_free(((struct array *)array)->name);
}

static void chunk_clear(void *chunk)
{
    cJSON_Delete(((struct placed_chunk *)chunk)->info);
}

void placed_free(struct placed *placed)
{
    g_array_unref(placed->chunks);
    g_array_unref(placed->arrays);
    fd_cleanup(&placed->fd);
    g_free(placed);
}

/* ---- Reading ---- */

typedef bool entry_fn(struct placed *placed, const char *path, const char *name);

static bool read_each(struct placed *placed, const char *directory, const char *below,
                      entry_fn *take)
{
    g_autofree char *path = g_build_filename(directory, below, NULL);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    if (!entries)
        return fail(ENOENT, "cannot open %s, which bsbfs get writes; put the cells.csv alone",
                    path);
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        if (!take(placed, entry, name))
            return false;
    }
    return true;
}

static bool read_chunk(struct placed *placed, const char *directory, const char *name)
{
    guint64 id;
    if (!g_ascii_string_to_unsigned(name, 10, 0, UINT64_MAX, &id, NULL))
        return true;
    g_autofree char *path = g_build_filename(directory, "info.json", NULL);
    g_autoptr(cJSON) info = copy_in_read_json(path);
    if (!info)
        return false;
    const cJSON *size = cJSON_GetObjectItemCaseSensitive(info, "size");
    double cells = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(info, "cells"));
    if (!real_is_whole(cells) || cells < 0 || cells > 0x1p31)
        return fail(EINVAL, "%s does not say how many cells the chunk has", path);
    for (int k = 0; cJSON_IsArray(size) && k < 3; k++)
        placed->chunk_size[k] = cJSON_GetNumberValue(cJSON_GetArrayItem(size, k));
    placed->cells += (uint64_t)cells;
    g_array_append_vals(placed->chunks,
                        &(struct placed_chunk){id, (uint64_t)cells, g_steal_pointer(&info)}, 1);
    return true;
}

static int compare_chunks(const void *a, const void *b)
{
    bsb_chunk first = ((const struct placed_chunk *)a)->id;
    bsb_chunk second = ((const struct placed_chunk *)b)->id;
    return (first > second) - (first < second);
}

static bool stage(const char *bytes, size_t size, void *user)
{
    struct placed *placed = user;
    placed->size += size;
    return io_sink(bytes, size, &placed->fd);
}

static bool read_array(struct placed *placed, const char *path, char *name)
{
    g_array_append_vals(placed->arrays, &(struct array){name, .width = 1, .start = placed->size},
                        1);
    struct array *array = &g_array_index(placed->arrays, struct array, placed->arrays->len - 1);
    array->key = strchr(name, '/') ? strchr(name, '/') + 1 : NULL;
    FD_AUTO int fd = io_open(path);
    uint64_t rows;
    uint64_t offset;
    if (fd < 0 || !((npy_read_header(fd, &rows, &array->shape, &offset) &&
                     io_drain(fd, offset, stage, placed)) ||
                    copy_in_fail_at(path)))
        return false;
    if (rows != placed->cells)
        return fail(EINVAL, "%s has %" PRIu64 " rows, but the chunks have %" PRIu64 " cells", path,
                    rows, placed->cells);
    bool fits = true;
    for (unsigned k = 0; k < array->shape.rank; k++)
        fits = fits && g_uint64_checked_mul(&array->width, array->width, array->shape.dims[k]);
    uint64_t bytes;
    return (fits && array->width <= UINT32_MAX &&
            g_uint64_checked_mul(&bytes, rows, array->width * sizeof(double)) &&
            bytes == placed->size - array->start &&
            (array->key || (array->shape.rank == 1 && array->width == 3))) ||
           fail(EINVAL, "%s is cut short, or has the wrong shape", path);
}

static bool read_key(struct placed *placed, const char *path, const char *name)
{
    int length = (int)(strlen(name) - strlen(".npy"));
    return !g_str_has_suffix(name, ".npy") ||
           read_array(placed, path, g_strdup_printf("additional/%.*s", length, name));
}

/* A key that is shown under an alias would come back with that for its name. */
static bool check_names(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "info.json", NULL);
    g_autoptr(cJSON) info = copy_in_read_json(path);
    const cJSON *keys = cJSON_GetObjectItemCaseSensitive(info, "additional");
    for (const cJSON *key = keys ? keys->child : NULL; key; key = key->next)
        if (cJSON_IsString(key) &&
            (strchr(key->valuestring, '/') || strlen(key->valuestring) + strlen(".npy") > NAME_MAX))
            return fail(EINVAL, "the key '%.80s' cannot be the name of a file", key->valuestring);
    return info;
}

struct placed *placed_read(const char *directory, const char *staging)
{
    g_autoptr(Placed) placed = g_new(struct placed, 1);
    *placed =
        (struct placed){g_array_new(false, false, sizeof(struct placed_chunk)),
                        g_array_new(false, false, sizeof(struct array)), .fd = io_stage(staging)};
    g_array_set_clear_func(placed->chunks, chunk_clear);
    g_array_set_clear_func(placed->arrays, array_clear);
    g_autofree char *positions = g_build_filename(directory, "position.npy", NULL);
    g_autofree char *rotations = g_build_filename(directory, "rotation.npy", NULL);
    bool ok = placed->fd >= 0 && read_each(placed, directory, "chunks", read_chunk) &&
              check_names(directory) && read_array(placed, positions, g_strdup("position")) &&
              read_array(placed, rotations, g_strdup("rotation")) &&
              read_each(placed, directory, "additional", read_key);
    g_array_sort(placed->chunks, compare_chunks);
    return ok ? g_steal_pointer(&placed) : NULL;
}

/* ---- Storing ---- */

static bool adopt_chunk_size(struct import *import, const double size[3])
{
    double *own = import->chunk_size;
    if (size[0] == 0)
        return true;
    if (own[0] != 0 && (own[0] != size[0] || own[1] != size[1] || own[2] != size[2]))
        return fail(EINVAL,
                    "the cells lie in chunks of %g,%g,%g, and the network has %g,%g,%g; put the "
                    "cells.csv with --skip id --skip chunk, which gives them new ids",
                    size[0], size[1], size[2], own[0], own[1], own[2]);
    memcpy(own, size, sizeof import->chunk_size);
    return true;
}

static bool has_same_ids(const struct placed *placed, const bsb_placement_layout *layout)
{
    bool equal = layout->count == placed->chunks->len;
    for (size_t i = 0; equal && i < layout->count; i++) {
        const struct placed_chunk *chunk = &g_array_index(placed->chunks, struct placed_chunk, i);
        equal = chunk->id == layout->chunks[i].chunk && chunk->cells == layout->chunks[i].cells;
    }
    return equal;
}

/* Connections stay if every cell keeps its id, as when a cells.csv is replaced. */
static bool renew_set(const struct placed *placed, struct scope *scope, const char *type)
{
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    return ASK(scope, bsb_placement_locate, &(bsb_cells){.type = type}, &layout) &&
           (has_same_ids(placed, layout) ||
            ASK(scope, bsb_placement_clear, type, (bsb_chunks){0}, 0) ||
            fail(failure_current()->code, "cells would come, go or change chunks: %s",
                 failure_current()->message)) &&
           ASK(scope, bsb_placement_remove, type, BSB_FORCE) &&
           ASK(scope, bsb_placement_create, type, 0);
}

/* A column that was taken out of the table is taken out of the set. */
static bool is_wanted(const struct sheet *sheet, const struct array *array, unsigned index)
{
    if (!array->key)
        return sheet_column(sheet, index ? CELL_ROTATION : CELL_X)->given;
    bool wanted = array->shape.rank > 0;
    for (size_t k = CELL_KEYS; !wanted && k < sheet_width(sheet); k++)
        wanted = sheet_column(sheet, k)->given && same(sheet_column(sheet, k)->name, array->key);
    return wanted;
}

/* An array has NaN where a chunk stores none, but also where it stores NaN. */
static bool is_stored(const struct placed_chunk *chunk, const struct array *array,
                      const double *values)
{
    for (uint64_t i = 0; i < chunk->cells * array->width; i++)
        if (!isnan(values[i]))
            return true;
    const cJSON *stored = cJSON_GetObjectItemCaseSensitive(chunk->info, "stored");
    for (const cJSON *name = stored ? stored->child : NULL; name; name = name->next)
        if (cJSON_IsString(name) && same(name->valuestring, array->name))
            return true;
    return false;
}

static bool store_chunk(const struct placed *placed, struct import *import, struct scope *scope,
                        const struct placed_chunk *chunk, uint64_t first_id)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autofree bsb_additional *additional = g_new(bsb_additional, placed->arrays->len);
    bsb_batch batch = {chunk->id, .additional = additional};
    memcpy(batch.chunk_size, import->chunk_size, sizeof batch.chunk_size);
    for (unsigned i = 0; i < placed->arrays->len; i++) {
        const struct array *array = &g_array_index(placed->arrays, struct array, i);
        size_t row_bytes = array->width * sizeof(double);
        double *values = allocate(chunk->cells, row_bytes);
        g_ptr_array_add(memory, values);
        if (!values || !io_read(placed->fd, array->start + first_id * row_bytes,
                                chunk->cells * row_bytes, values))
            return false;
        if (!is_wanted(import->sheet, array, i) || !is_stored(chunk, array, values))
            continue;
        bsb_floats data = {chunk->cells, values};
        if (array->key)
            additional[batch.additional_count++] = (bsb_additional){array->key, array->shape, data};
        else
            *(i ? &batch.rotations : &batch.positions) = data;
    }
    batch.entities = batch.positions.values ? 0 : chunk->cells;
    return ASK(scope, bsb_placement_append, import->node->object, &batch, 0);
}

bool placed_store(struct import *import, struct scope *scope, void *user)
{
    const struct placed *placed = user;
    bool ok = adopt_chunk_size(import, placed->chunk_size) &&
              renew_set(placed, scope, import->node->object);
    uint64_t first_id = 0;
    for (unsigned i = 0; ok && i < placed->chunks->len; i++) {
        const struct placed_chunk *chunk = &g_array_index(placed->chunks, struct placed_chunk, i);
        ok = store_chunk(placed, import, scope, chunk, first_id);
        first_id += chunk->cells;
    }
    return ok;
}
