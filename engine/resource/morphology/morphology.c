#include "resource/morphology/morphology.h"

#include "base/names.h"
#include "h5/attribute.h"
#include "h5/table.h"
#include "resource/common/labels.h"
#include "resource/common/members.h"

#include <inttypes.h>
#include <math.h>

bool morphology_check(const bsb_morphology *morphology, const char *what, bsb_status status)
{
    int64_t start = 0;
    for (size_t i = 0; i < morphology->branch_count; i++) {
        const bsb_branch *branch = &morphology->branches[i];
        if (branch->end < start || (uint64_t)branch->end > morphology->point_count)
            return fail(status,
                        "branch %zu of %s ends at point %" PRId64 ", outside %" PRId64 " to %zu", i,
                        what, branch->end, start, morphology->point_count);
        if (branch->parent < -1 || branch->parent >= (int64_t)i)
            return fail(status,
                        "branch %zu of %s has the parent %" PRId64 ", which is not before it", i,
                        what, branch->parent);
        start = branch->end;
    }
    if ((uint64_t)start != morphology->point_count)
        return fail(status, "the branches of %s hold %" PRId64 " of its %zu points", what, start,
                    morphology->point_count);
    for (size_t i = 0; i < morphology->point_count; i++) {
        double key = morphology->points[i * morphology_width(morphology) + BSB_POINT_LABELS];
        if (key != 0 && !(fabs(key) < 0x1p62 && key == (double)(int64_t)key &&
                          bsb_labelsets_find(&morphology->labelsets, (int64_t)key)))
            return fail(status, "point %zu of %s has the label key %g, which is no label set", i,
                        what, key);
    }
    return true;
}

/* Files from 2022 keep the graph in floats, so this asks only for the shape. */
static void *load_rows(struct call *call, void *owner, struct table *table, enum number number,
                       uint64_t width, size_t *rows)
{
    if (!table || !(table->exists || fail(BSB_ECORRUPT, "%s is missing", table->path)) ||
        !table_expect(table, NUMBER_FLOAT, &(bsb_shape){1, {width}}))
        return NULL;
    *rows = table->rows;
    void *values = pool_raw(owner, table->rows * width, NUMBER_BYTES);
    return values && table_read(call->h5, table, number, 0, table->rows, values) ? values : NULL;
}

/* Early in 2022 the graph held the first row of each branch, not its end. */
static void convert_starts(bsb_morphology *morphology, hid_t file)
{
    bsb_branch *branches = (bsb_branch *)morphology->branches;
    size_t count = morphology->branch_count;
    if (!count || branches[0].end || (uint64_t)branches[count - 1].end >= morphology->point_count ||
        attribute_exists(file, "bsb_hdf5_version"))
        return;
    for (size_t i = 0; i < count; i++)
        branches[i].end = i + 1 < count ? branches[i + 1].end : (int64_t)morphology->point_count;
}

static bool load_parts(struct call *call, bsb_morphology *morphology, const char *path)
{
    const char *data_path = call_format(call, "%s/data", path);
    const char *graph_path = call_format(call, "%s/graph", path);
    if (!data_path || !graph_path)
        return false;
    HID_AUTO hid_t data = H5Dopen2(h5_file(call->h5), data_path, H5P_DEFAULT);
    if (data < 0)
        return fail_open(h5_file(call->h5), data_path);
    bool ok = labelsets_load(morphology, data, "labels", &morphology->labelsets) &&
              attribute_names(morphology, data, "properties", &morphology->properties) &&
              (morphology->points =
                   load_rows(call, morphology, table_of(call->h5, data_path, data), NUMBER_FLOAT,
                             morphology_width(morphology), &morphology->point_count)) &&
              (morphology->branches = load_rows(call, morphology, table_open(call->h5, graph_path),
                                                NUMBER_INTEGER, 2, &morphology->branch_count));
    if (ok)
        convert_starts(morphology, h5_file(call->h5));
    return ok && morphology_check(morphology, path, BSB_ECORRUPT);
}

bsb_morphology *morphology_load(struct call *call, void *owner, const char *name)
{
    const char *path = member_path(call, &morphologies, name);
    bsb_morphology *morphology = path ? pool_new(owner, bsb_morphology) : NULL;
    /* A simple name that loads is a morphology, so ask only when that is in doubt. */
    bool simple = morphology && *name && *name != '.' && !strchr(name, '/');
    if (morphology && (simple || member_check_exists(call, &morphologies, name)) &&
        load_parts(call, morphology, path))
        return morphology;
    if (simple)
        member_check_exists(call, &morphologies, name);
    pool_free(morphology);
    return NULL;
}

bsb_status bsb_morphology_list(bsb_engine *engine, bsb_handle *handle, bsb_names **names)
{
    struct call call = CALL_FOR(engine, handle, names);
    return call_end(&call, call_read(&call) && members_give(&call, &morphologies));
}

static bool list_as_saved(struct call *call)
{
    const struct morphology_index *index = morphology_index_get(call);
    const bsb_names *present = index ? members_of(call, &morphologies) : NULL;
    bsb_names *list = present ? call_result(call, bsb_names) : NULL;
    if (!list)
        return false;
    map_each (const struct json, entry, index->entries) {
        const char *name = map_key(index->entries, entry);
        if (names_contain(present, name) && !names_add(list, list, name))
            return false;
    }
    for (size_t i = 0; i < present->count; i++)
        if (!map_find_text(index->entries, present->names[i]) &&
            !names_add(list, list, present->names[i]))
            return false;
    return true;
}

bsb_status bsb_morphology_list_as_saved(bsb_engine *engine, bsb_handle *handle, bsb_names **names)
{
    struct call call = CALL_FOR(engine, handle, names);
    return call_end(&call, call_read(&call) && list_as_saved(&call));
}

bsb_status bsb_morphology_has(bsb_engine *engine, bsb_handle *handle, const char *name, bool *has)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call) && member_has(&call, &morphologies, name, has));
}

bsb_status bsb_morphology_meta(bsb_engine *engine, bsb_handle *handle, const char *name,
                               char **json)
{
    struct call call = CALL_FOR(engine, handle, json);
    return call_end(&call, call_read(&call) && member_check_exists(&call, &morphologies, name) &&
                               call_give(&call, morphology_meta(&call, call.scratch, name)));
}

bsb_status bsb_morphology_load(bsb_engine *engine, bsb_handle *handle, const char *name,
                               bsb_morphology **morphology)
{
    struct call call = CALL_FOR(engine, handle, morphology);
    return call_end(&call, call_read(&call) &&
                               call_give(&call, morphology_load(&call, call.scratch, name)));
}
