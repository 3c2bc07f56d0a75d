/* A directory has most values twice: in its table, and in an array. bsbfs get gives all its files
 * one time, so that shows which of the two has been edited, and that one counts. Where the times do
 * not tell, the two must agree. */
#include "edit/copy_in.h"
#include "edit/importer.h"
#include "format/readers/npy.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

struct twin {
    char *path, *key;
    const struct place *place;
    struct stat info;
    bool counts; /* it has been edited, and the table has not */
    FILE *rows;  /* NULL unless it is read beside the table */
    uint64_t rows_left;
    size_t width, column;
    double *values;
};

struct twins {
    const char *table;
    GArray *files;
    bool has_begun;
};

/* Where an array's columns are in the table. */
static const struct place {
    const char *name, *dtype;
    size_t column;
} places[] = {{"position.npy", NPY_FLOAT64, CELL_X},
              {"rotation.npy", NPY_FLOAT64, CELL_ROTATION},
              {"pre_locs.npy", NPY_INT64, 0},
              {"post_locs.npy", NPY_INT64, 3},
              {"data.npy", NPY_FLOAT64, POINT_X}},
  key_place = {NULL, NPY_FLOAT64, CELL_KEYS};

static bool has_points(const struct twin *twin)
{
    return twin->place && g_strcmp0(twin->place->name, "data.npy") == 0;
}

static void twin_clear(void *item)
{
    struct twin *twin = item;
    g_clear_pointer(&twin->rows, fclose);
    g_free(twin->path);
    g_free(twin->key);
    g_free(twin->values);
}

void twins_free(struct twins *twins)
{
    g_array_unref(twins->files);
    g_free(twins);
}

/* ---- Which have been edited ---- */

static int64_t ns_of(struct timespec time)
{
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void list_files(GArray *files, const char *directory, bool of_keys, int64_t *earliest_ns)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        bool is_array = g_str_has_suffix(name, ".npy");
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct twin twin = {.place = of_keys && is_array ? &key_place : NULL};
        if (!(is_array || g_str_has_suffix(name, ".parquet") || same(name, "info.json")) ||
            stat(path, &twin.info) != 0)
            continue;
        *earliest_ns = MIN(*earliest_ns, ns_of(twin.info.st_mtim));
        for (size_t i = 0; !of_keys && i < G_N_ELEMENTS(places); i++)
            twin.place = same(name, places[i].name) ? &places[i] : twin.place;
        if (same(name, "info.json"))
            continue;
        twin.path = g_steal_pointer(&path);
        twin.key = twin.place == &key_place ? g_strndup(name, strlen(name) - strlen(".npy")) : NULL;
        g_array_append_val(files, twin);
    }
}

/* A time that was not set by a copy is that of a write. A mount's own files are read-only. */
static bool is_untouched(const struct stat *info, int64_t earliest_ns)
{
    int64_t time_ns = ns_of(info->st_mtim);
    return !(info->st_mode & S_IWUSR) ||
           (time_ns == earliest_ns && time_ns != ns_of(info->st_ctim));
}

static bool open_rows(struct twin *twin)
{
    bsb_shape shape;
    uint64_t offset;
    if (!(twin->rows = fopen(twin->path, "rbe")))
        return fail_errno(twin->path);
    if (!npy_read_header(fileno(twin->rows), twin->place->dtype, &twin->rows_left, &shape, &offset))
        return copy_in_fail_at(twin->path);
    /* The table does not show a key that has several numbers per cell. */
    if (twin->key && shape.rank) {
        g_clear_pointer(&twin->rows, fclose);
        return true;
    }
    twin->width = twin->key ? 1 : shape.rank == 1 ? shape.dims[0] : 0;
    if (!twin->key && (has_points(twin) ? twin->width < BSB_POINT_PROPERTIES : twin->width != 3))
        return fail(EINVAL, "%s has the wrong shape", twin->path);
    twin->values = allocate(twin->width, sizeof *twin->values);
    return twin->values &&
           (fseeko(twin->rows, (off_t)offset, SEEK_SET) == 0 || fail_errno(twin->path));
}

struct twins *twins_open(const char *directory, const char *table)
{
    g_autoptr(Twins) twins = g_new(struct twins, 1);
    *twins = (struct twins){table, .files = g_array_new(false, false, sizeof(struct twin))};
    g_array_set_clear_func(twins->files, twin_clear);
    g_autofree char *path = g_build_filename(directory, table, NULL);
    g_autofree char *keys = g_build_filename(directory, "additional", NULL);
    struct stat info = {0};
    stat(path, &info);
    int64_t earliest_ns = ns_of(info.st_mtim);
    list_files(twins->files, directory, false, &earliest_ns);
    list_files(twins->files, keys, true, &earliest_ns);
    bool table_is_untouched = is_untouched(&info, earliest_ns);
    for (unsigned i = 0; i < twins->files->len; i++) {
        struct twin *twin = &g_array_index(twins->files, struct twin, i);
        bool untouched = is_untouched(&twin->info, earliest_ns);
        twin->counts = table_is_untouched && !untouched;
        if (twin->counts && (!twin->place || has_points(twin))) {
            failure_set(EINVAL,
                        "%s has been edited, but is not read; edit %s, and remove that file",
                        twin->path, table);
            return NULL;
        }
        bool is_outdated = untouched && !table_is_untouched;
        if (twin->place && !is_outdated && !open_rows(twin))
            return NULL;
    }
    return g_steal_pointer(&twins);
}

/* ---- Row by row ---- */

/* One whose column the table lacks is not read here. */
static void find_column(struct twin *twin, const struct sheet *sheet)
{
    twin->column = twin->place->column;
    while (twin->key && twin->column < sheet_width(sheet) &&
           !same(sheet_column(sheet, twin->column)->name, twin->key))
        twin->column++;
    if (twin->column >= sheet_width(sheet) || !sheet_column(sheet, twin->column)->given)
        g_clear_pointer(&twin->rows, fclose);
}

static bool fail_to_agree(const struct twins *twins, const struct twin *twin)
{
    return fail(EINVAL,
                "%s and %s differ, and either may be the edited one; make them agree, or "
                "put %s alone",
                twin->path, twins->table, twins->table);
}

static bool amend(const struct twins *twins, struct twin *twin, const struct sheet *sheet,
                  double *row)
{
    if (has_points(twin) && isnan(row[POINT_X]))
        return true;
    if (!twin->rows_left-- ||
        fread(twin->values, sizeof *twin->values, twin->width, twin->rows) != twin->width)
        return fail_to_agree(twins, twin);
    for (size_t k = 0; k < twin->width && twin->column + k < sheet_width(sheet); k++) {
        double value = twin->values[k];
        int64_t whole;
        memcpy(&whole, &value, sizeof whole);
        value = same(twin->place->dtype, NPY_INT64) ? (double)whole : value;
        double *own = &row[twin->column + k];
        const struct column *column = sheet_column(sheet, twin->column + k);
        if (!column->given || column->type == FIELD_TEXT)
            continue;
        if (!twin->counts && *own != value && !(isnan(*own) && isnan(value)))
            return fail_to_agree(twins, twin);
        *own = value;
    }
    return true;
}

bool twins_amend(struct import *import, double *row, void *user)
{
    struct twins *twins = user;
    for (unsigned i = 0; i < twins->files->len; i++) {
        struct twin *twin = &g_array_index(twins->files, struct twin, i);
        if (twin->rows && !twins->has_begun)
            find_column(twin, import->sheet);
        if (twin->rows && !(row ? amend(twins, twin, import->sheet, row)
                                : !twin->rows_left || fail_to_agree(twins, twin)))
            return false;
    }
    twins->has_begun = true;
    return true;
}
