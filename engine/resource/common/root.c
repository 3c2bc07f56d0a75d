#include "resource/common/root.h"

#include "base/json.h"
#include "base/names.h"
#include "h5/attribute.h"
#include "h5/group.h"
#include "h5/patch.h"

#include <inttypes.h>
#include <math.h>

/* BSB compares sizes as numpy.allclose does. */
#define SIZE_TOLERANCE 1e-5

bool rows_check(uint64_t first, uint64_t count, uint64_t rows)
{
    return (first <= rows && count <= rows - first) ||
           fail(BSB_ERANGE, "%" PRIu64 " rows from row %" PRIu64 " are past the end, at %" PRIu64,
                count, first, rows);
}

struct network *network_get(struct call *call)
{
    struct network *network = catalog_object(call->catalog, "/");
    if (network)
        return network;
    network = pool_new(call->scratch, struct network);
    return network ? catalog_put(call->catalog, CATALOG_OBJECTS, "/", 1, network) : NULL;
}

struct counters *network_counters(struct call *call)
{
    struct network *network = network_get(call);
    if (network && !network->counters)
        network->counters = counters_load(network, call->h5, "/", COUNTERS_NETWORK);
    return network ? network->counters : NULL;
}

/* BSB 8 numbers the states of a file, inside a JSON attribute. */
static bool raise_state(struct call *call, hid_t root)
{
    const char *text;
    struct json bundle;
    int64_t state;
    if (!attribute_text(call->scratch, root, "bsb_provenance", &text) || !text ||
        !json_parse_object(text, "it", BSB_ECORRUPT, &bundle) ||
        !json_integer(json_member(bundle, "state_id"), &state) || state == INT64_MAX)
        return true;
    const char *next = call_format(call, "%" PRId64, state + 1);
    text = next ? json_with(call->scratch, bundle, "state_id", next) : NULL;
    return text && patch_attribute(call->h5, root, "bsb_provenance", text);
}

static bool flush(struct call *call, void *item)
{
    struct network *network = item;
    hid_t root = h5_file(call->h5);
    return root >= 0 &&
           (!network->counters || counters_store(&network->counters, call->h5, root)) &&
           attribute_raise(root, "state_id") && raise_state(call, root);
}

bool change_begin(struct call *call)
{
    if (call->changing)
        return true;
    if (!network_get(call) || !catalog_mark(call->catalog, "/", flush))
        return false;
    return call->changing = true;
}

const double *network_chunk_size(struct call *call)
{
    struct network *network = network_get(call);
    if (!network || network->chunk_size_loaded)
        return network ? network->chunk_size : NULL;
    double *values;
    size_t count;
    if (!attribute_numbers(call->scratch, h5_file(call->h5), "chunk_size", H5T_NATIVE_DOUBLE,
                           &values, &count))
        return NULL;
    if (count == 2 || count > 3) {
        error_set(BSB_ECORRUPT, "attribute chunk_size of / has %zu numbers, not 3", count);
        return NULL;
    }
    for (size_t axis = 0; axis < 3; axis++)
        network->chunk_size[axis] = count ? values[axis % count] : NAN;
    network->chunk_size_loaded = true;
    return network->chunk_size;
}

bool chunk_size_check(const double size[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (!(size[axis] > 0 && isfinite(size[axis])))
            return fail(BSB_EINVAL, "the chunk size (%g, %g, %g) is not positive and finite",
                        size[0], size[1], size[2]);
    return true;
}

static bool is_given(const double size[3])
{
    return size[0] != 0 || size[1] != 0 || size[2] != 0;
}

bool network_check_chunk_size(struct call *call, const double size[3])
{
    const double *stored = network_chunk_size(call);
    if (!stored || !is_given(size))
        return stored != NULL;
    for (int axis = 0; axis < 3; axis++)
        if (fabs(size[axis] - stored[axis]) > SIZE_TOLERANCE * stored[axis])
            return fail(BSB_EINVAL, "the chunk size (%g, %g, %g) is not the file's (%g, %g, %g)",
                        size[0], size[1], size[2], stored[0], stored[1], stored[2]);
    return chunk_size_check(size);
}

bool network_adopt_chunk_size(struct call *call, const double size[3])
{
    hid_t root = h5_file(call->h5);
    const double *stored = network_chunk_size(call);
    if (!stored || !isnan(stored[0]))
        return stored != NULL;
    if (is_given(size))
        return network_forget_chunk_size(call) &&
               attribute_set_numbers(root, "chunk_size", H5T_NATIVE_DOUBLE, 1, &(hsize_t){3}, size);
    /* BSB expects the attribute as soon as there is a chunk. */
    return attribute_exists(root, "chunk_size") ||
           attribute_set_numbers(root, "chunk_size", H5T_NATIVE_DOUBLE, 0, NULL, &(double){NAN});
}

bool network_forget_chunk_size(struct call *call)
{
    struct network *network = network_get(call);
    if (network)
        network->chunk_size_loaded = false;
    return network && attribute_remove(h5_file(call->h5), "chunk_size");
}

bsb_status bsb_recognize(bsb_engine *engine, bsb_handle *handle)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_read(&call));
}

bsb_status bsb_network_state(bsb_engine *engine, bsb_handle *handle, bsb_state *state)
{
    struct call call = CALL(engine, handle);
    bool ok = given(state, "the state pointer") && call_read(&call);
    if (ok)
        *state = call.store->state;
    return call_end(&call, ok);
}

static bool describe(struct call *call)
{
    bsb_network_info *info = call_result(call, bsb_network_info);
    const double *size = info ? network_chunk_size(call) : NULL;
    if (size)
        memcpy(info->chunk_size, size, sizeof info->chunk_size);
    return size && attribute_text(info, h5_file(call->h5), "bsb_version", &info->bsb_version) &&
           attribute_text(info, h5_file(call->h5), "bsb_hdf5_version", &info->bsb_hdf5_version);
}

bsb_status bsb_network_describe(bsb_engine *engine, bsb_handle *handle, bsb_network_info **info)
{
    struct call call = CALL_FOR(engine, handle, info);
    return call_end(&call, call_read(&call) && describe(&call));
}

bsb_status bsb_network_chunk_stats(bsb_engine *engine, bsb_handle *handle, bsb_chunk_stats **stats)
{
    struct call call = CALL_FOR(engine, handle, stats);
    struct counters *counters = call_read(&call) ? network_counters(&call) : NULL;
    return call_end(&call, counters && call_give(&call, counters_list(call.scratch, counters)));
}

static bool get_attribute(struct call *call, const char *name)
{
    const char *text;
    return name_check(name, "the attribute's name") &&
           attribute_text(call->scratch, h5_file(call->h5), name, &text) &&
           (text ? call_give(call, (char *)text)
                 : fail(BSB_ENOENT, "there is no attribute '%s'", name));
}

bsb_status bsb_network_attribute(bsb_engine *engine, bsb_handle *handle, const char *name,
                                 char **text)
{
    struct call call = CALL_FOR(engine, handle, text);
    return call_end(&call, call_read(&call) && get_attribute(&call, name));
}

static bool set_attribute(struct call *call, const char *name, const char *text)
{
    return name_check(name, "the attribute's name") && text_check(text, "the attribute's text") &&
           ((strcmp(name, "chunks") != 0 && strcmp(name, "chunk_size") != 0) ||
            fail(BSB_EINVAL, "the attribute '%s' follows from the sets", name)) &&
           change_begin(call) && attribute_set_text(h5_file(call->h5), name, text);
}

bsb_status bsb_network_set_attribute(bsb_engine *engine, bsb_handle *handle, const char *name,
                                     const char *text, unsigned flags)
{
    struct call call = CALL(engine, handle);
    return call_end(&call, call_write(&call, flags) && set_attribute(&call, name, text));
}
