/* A placement set is first made as it was, from its arrays and its chunks.csv.
 * Its cells.csv then edits it in place, and gives it the morphologies and the labels. */
#include "edit/copy_in.h"
#include "edit/importer.h"
#include "format/json_value.h"
#include "format/readers/npy.h"

#include <inttypes.h>
#include <math.h>

struct array {
    char *name; /* "position", "rotation" or "additional/KEY" */
    const char *key;
    bsb_shape shape;
    uint64_t width;
    uint64_t start;  /* of its numbers, in the staged file */
    bool is_new_key; /* the set had none of this name */
};

struct placed_chunk {
    bsb_chunk id;
    uint64_t cells;
};

struct placed {
    GArray *chunks; /* in order */
    GArray *arrays; /* the positions, the rotations, the keys */
    uint64_t cells;
    double chunk_size[3]; /* zeros if unknown */
    cJSON *info;
    int fd;
    uint64_t size;
};

static void array_clear(void *array)
{
    g_free(((struct array *)array)->name);
}

void placed_free(struct placed *placed)
{
    g_array_unref(placed->chunks);
    g_array_unref(placed->arrays);
    cJSON_Delete(placed->info);
    fd_cleanup(&placed->fd);
    g_free(placed);
}

/* ---- Reading ---- */

enum { CHUNK_ID, CHUNK_CELLS };

static bool take_chunk(struct sheet *sheet, double *row, void *user)
{
    struct placed *placed = user;
    if (!(row[CHUNK_ID] >= 0 && row[CHUNK_CELLS] >= 0 && row[CHUNK_CELLS] <= 0x1p31))
        return fail(EINVAL, "it does not say how many cells a chunk has");
    struct placed_chunk chunk = {(bsb_chunk)row[CHUNK_ID], (uint64_t)row[CHUNK_CELLS]};
    placed->cells += chunk.cells;
    g_array_append_val(placed->chunks, chunk);
    return true;
}

static bool feed_lines(const char *bytes, size_t size, void *lines)
{
    return lines_feed(lines, bytes, size);
}

static bool read_chunks(struct placed *placed, const char *directory)
{
    static const struct column_spec columns[] = {{"chunk", FIELD_INTEGER, .required = true},
                                                 {"cells", FIELD_INTEGER, .required = true},
                                                 {0}};
    g_autofree char *path = g_build_filename(directory, "chunks.csv", NULL);
    FD_AUTO int fd = io_open(path);
    if (fd < 0)
        return fail(ENOENT, "cannot open %s, which bsbfs get writes; put the cells.csv alone",
                    path);
    struct sheet *sheet =
        sheet_new(&(struct sheet_spec){&(struct layout){.columns = columns}, .needs_header = true,
                                       take_chunk, .user = placed, .skips_others = true});
    struct lines *lines = sheet_lines(sheet);
    bool ok =
        io_drain(fd, IO_HERE, feed_lines, lines) && lines_finish(lines) && sheet_check_end(sheet);
    sheet_free(sheet);
    return ok || copy_in_fail_at(path);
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
    if (fd < 0 || !((npy_read_header(fd, NPY_FLOAT64, &rows, &array->shape, &offset) &&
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

static const cJSON *listed_keys(const struct placed *placed)
{
    const cJSON *keys = cJSON_GetObjectItemCaseSensitive(placed->info, "additional");
    return keys ? keys->child : NULL;
}

static bool read_keys(struct placed *placed, const char *directory)
{
    g_autofree char *folder = g_build_filename(directory, "additional", NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries && listed_keys(placed))
        return fail(ENOENT, "cannot open %s, which bsbfs get writes; put the cells.csv alone",
                    folder);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        int length = (int)(strlen(name) - strlen(".npy"));
        if (!g_str_has_suffix(name, ".npy"))
            continue;
        if (!read_array(placed, path, g_strdup_printf("additional/%.*s", length, name)))
            return false;
        struct array *array = &g_array_index(placed->arrays, struct array, placed->arrays->len - 1);
        array->is_new_key = true;
        for (const cJSON *key = listed_keys(placed); key; key = key->next)
            array->is_new_key &= g_strcmp0(key->valuestring, array->key) != 0;
    }
    return true;
}

static bool read_info(struct placed *placed, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "info.json", NULL);
    placed->info = copy_in_read_json(path);
    const cJSON *size = cJSON_GetObjectItemCaseSensitive(placed->info, "chunk_size");
    for (int k = 0; cJSON_IsArray(size) && k < 3; k++)
        placed->chunk_size[k] = json_number(cJSON_GetArrayItem(size, k));
    /* A key that is shown under an alias would come back with that for its name. */
    for (const cJSON *key = listed_keys(placed); key; key = key->next)
        if (cJSON_IsString(key) &&
            (strchr(key->valuestring, '/') || strlen(key->valuestring) + strlen(".npy") > NAME_MAX))
            return fail(EINVAL, "the key '%.80s' cannot be the name of a file", key->valuestring);
    return placed->info;
}

struct placed *placed_read(const char *directory, const char *staging)
{
    g_autoptr(Placed) placed = g_new(struct placed, 1);
    *placed =
        (struct placed){g_array_new(false, false, sizeof(struct placed_chunk)),
                        g_array_new(false, false, sizeof(struct array)), .fd = io_stage(staging)};
    g_array_set_clear_func(placed->arrays, array_clear);
    g_autofree char *positions = g_build_filename(directory, "position.npy", NULL);
    g_autofree char *rotations = g_build_filename(directory, "rotation.npy", NULL);
    bool ok = placed->fd >= 0 && read_chunks(placed, directory) && read_info(placed, directory) &&
              read_array(placed, positions, g_strdup("position")) &&
              read_array(placed, rotations, g_strdup("rotation")) && read_keys(placed, directory);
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
                    "cells.csv with --renumber, which gives them new ids",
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
    bool wanted = array->shape.rank > 0 || array->is_new_key;
    for (size_t k = CELL_KEYS; !wanted && k < sheet_width(sheet); k++)
        wanted = sheet_column(sheet, k)->given && same(sheet_column(sheet, k)->name, array->key);
    return wanted;
}

static bool has_number(const double *values, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            return true;
    return false;
}

/* The array has NaN where the set has none. */
static bool has_rotations(const struct placed *placed, bool *has)
{
    const struct array *array = &g_array_index(placed->arrays, struct array, 1);
    double values[3 * 1024];
    *has = false;
    for (uint64_t done = 0; !*has && done < 3 * placed->cells; done += G_N_ELEMENTS(values)) {
        size_t count = MIN(3 * placed->cells - done, G_N_ELEMENTS(values));
        if (!io_read(placed->fd, array->start + done * sizeof *values, count * sizeof *values,
                     values))
            return false;
        *has = has_number(values, count);
    }
    return true;
}

static bool store_chunk(const struct placed *placed, struct import *import, struct scope *scope,
                        const struct placed_chunk *chunk, uint64_t first_id, bool turns)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autofree bsb_additional *additional = g_new(bsb_additional, placed->arrays->len);
    bool has_entities =
        json_number(cJSON_GetObjectItemCaseSensitive(placed->info, "entities")) != 0;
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
        bool is_stored =
            array->key || (i ? turns : !has_entities || has_number(values, 3 * chunk->cells));
        if (!is_wanted(import->sheet, array, i) || !is_stored)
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
    bool turns;
    bool ok = has_rotations(placed, &turns) && adopt_chunk_size(import, placed->chunk_size) &&
              renew_set(placed, scope, import->node->object);
    uint64_t first_id = 0;
    for (unsigned i = 0; ok && i < placed->chunks->len; i++) {
        const struct placed_chunk *chunk = &g_array_index(placed->chunks, struct placed_chunk, i);
        ok = store_chunk(placed, import, scope, chunk, first_id, turns);
        first_id += chunk->cells;
    }
    return ok;
}
