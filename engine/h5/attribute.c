#include "h5/attribute.h"

#include "base/names.h"
#include "base/pool.h"

#include <string.h>

/* Far above anything real, and low enough that a damaged size cannot take all memory. */
enum { MAX_VALUES = 1 << 24, MAX_FIXED_BYTES = 1 << 28 };

hid_t text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

bool attribute_exists(hid_t object, const char *name)
{
    /* A damaged header counts, so that reading it reports the damage. */
    return H5Aexists(object, name) != 0;
}

/* 0 if it is absent, and negative with HDF5's error if it is damaged. */
static hid_t open_attribute(hid_t object, const char *name)
{
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute >= 0)
        return attribute;
    return attribute_exists(object, name) ? H5Aopen(object, name, H5P_DEFAULT) : 0;
}

static bool read_item(hid_t item, hid_t type, void *values)
{
    return (H5Iget_type(item) == H5I_ATTR
                ? H5Aread(item, type, values)
                : H5Dread(item, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)) >= 0;
}

static bool read_variable(void *owner, hid_t item, hid_t stored, size_t count, bsb_names *strings)
{
    POOL_AUTO char **texts = pool_array(NULL, count, sizeof *texts);
    bool ok = texts && (read_item(item, stored, texts) || fail_h5("cannot read its text"));
    for (size_t i = 0; texts && i < count; i++) {
        ok = ok && names_add(owner, strings, texts[i] ? texts[i] : "");
        H5free_memory(texts[i]);
    }
    return ok;
}

static bool read_fixed(void *owner, hid_t item, hid_t stored, size_t count, bsb_names *strings)
{
    size_t size = H5Tget_size(stored);
    if (size > MAX_FIXED_BYTES / count)
        return fail(BSB_ECORRUPT, "its text is too long");
    POOL_AUTO char *bytes = pool_raw(NULL, count, size);
    bool ok = bytes && (read_item(item, stored, bytes) || fail_h5("cannot read its text"));
    for (size_t i = 0; ok && i < count; i++) {
        const char *text = pool_span(bytes, bytes + i * size, size);
        ok = text && names_add(owner, strings, text);
    }
    return ok;
}

bool strings_read(void *owner, hid_t item, bsb_names *strings)
{
    *strings = (bsb_names){0};
    bool attribute = H5Iget_type(item) == H5I_ATTR;
    HID_AUTO hid_t type = attribute ? H5Aget_type(item) : H5Dget_type(item);
    HID_AUTO hid_t space = attribute ? H5Aget_space(item) : H5Dget_space(item);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    /* h5py stores an empty list as floats. */
    if (count == 0)
        return true;
    if (count < 0 || count > MAX_VALUES || H5Tget_class(type) != H5T_STRING)
        return fail(BSB_ECORRUPT, "it is not text");
    return H5Tis_variable_str(type) > 0 ? read_variable(owner, item, type, (size_t)count, strings)
                                        : read_fixed(owner, item, type, (size_t)count, strings);
}

static bool blame(hid_t object, const char *name)
{
    return fail(error_current()->status, "attribute %s of %s: %s", name, h5_path(object),
                error_current()->message);
}

bool attribute_names(void *owner, hid_t object, const char *name, bsb_names *names)
{
    *names = (bsb_names){0};
    HID_AUTO hid_t attribute = open_attribute(object, name);
    if (!attribute)
        return true;
    return ((attribute >= 0 || fail_h5("cannot open it")) &&
            strings_read(owner, attribute, names)) ||
           blame(object, name);
}

bool attribute_text(void *owner, hid_t object, const char *name, const char **text)
{
    bsb_names strings;
    if (!attribute_names(owner, object, name, &strings))
        return false;
    *text = strings.count ? strings.names[0] : NULL;
    return strings.count <= 1 || fail(BSB_ECORRUPT, "attribute %s of %s holds %zu texts, not one",
                                      name, h5_path(object), strings.count);
}

static hssize_t count_values(hid_t attribute)
{
    HID_AUTO hid_t space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space);
}

bool attribute_numbers(void *owner, hid_t object, const char *name, hid_t type, void *pointer,
                       size_t *count)
{
    void *values = NULL;
    *count = 0;
    memcpy(pointer, &values, sizeof values);
    HID_AUTO hid_t attribute = open_attribute(object, name);
    if (!attribute)
        return true;
    hssize_t found = count_values(attribute);
    if (found < 0 || found > MAX_VALUES)
        return fail_h5("cannot open it") || blame(object, name);
    *count = (size_t)found;
    values = pool_raw(owner, *count, H5Tget_size(type));
    memcpy(pointer, &values, sizeof values);
    return values && (!found || H5Aread(attribute, type, values) >= 0 ||
                      fail_h5("it does not hold numbers") || blame(object, name));
}

static bool read_integer(hid_t attribute, hid_t object, const char *name, int64_t *value)
{
    return (count_values(attribute) == 1 && H5Aread(attribute, H5T_NATIVE_INT64, value) >= 0) ||
           fail(BSB_ECORRUPT, "attribute %s of %s is not a number", name, h5_path(object));
}

bool attribute_integer(hid_t object, const char *name, int64_t *value)
{
    HID_AUTO hid_t attribute = open_attribute(object, name);
    return !attribute || read_integer(attribute, object, name, value);
}

bool attribute_remove(hid_t object, const char *name)
{
    return !attribute_exists(object, name) || H5Adelete(object, name) >= 0 ||
           fail_h5("cannot remove it") || blame(object, name);
}

static bool create_numbers(hid_t object, const char *name, hid_t type, int rank,
                           const hsize_t *dims, const void *values)
{
    HID_AUTO hid_t space = H5Screate_simple(rank, dims, NULL);
    HID_AUTO hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return (attribute >= 0 && ((rank && !dims[0]) || H5Awrite(attribute, type, values) >= 0)) ||
           fail_h5("cannot write it") || blame(object, name);
}

bool attribute_set_numbers(hid_t object, const char *name, hid_t type, int rank,
                           const hsize_t *dims, const void *values)
{
    return attribute_remove(object, name) && create_numbers(object, name, type, rank, dims, values);
}

static bool overwrite_integer(hid_t attribute, int64_t value)
{
    HID_AUTO hid_t type = H5Aget_type(attribute);
    HID_AUTO hid_t space = H5Aget_space(attribute);
    return H5Tequal(type, H5T_NATIVE_INT64) > 0 && H5Sget_simple_extent_type(space) == H5S_SCALAR &&
           H5Awrite(attribute, H5T_NATIVE_INT64, &value) >= 0;
}

bool attribute_set_integer(hid_t object, const char *name, int64_t value)
{
    if (!attribute_exists(object, name))
        return create_numbers(object, name, H5T_NATIVE_INT64, 0, NULL, &value);
    {
        HID_AUTO hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
        if (overwrite_integer(attribute, value))
            return true;
    }
    return attribute_set_numbers(object, name, H5T_NATIVE_INT64, 0, NULL, &value);
}

bool attribute_raise(hid_t object, const char *name)
{
    int64_t value = INT64_MAX;
    {
        HID_AUTO hid_t attribute = open_attribute(object, name);
        if (attribute && !read_integer(attribute, object, name, &value))
            return false;
        if (value == INT64_MAX || overwrite_integer(attribute, value + 1))
            return true;
    }
    return attribute_set_integer(object, name, value + 1);
}

bool attribute_set_text(hid_t object, const char *name, const char *text)
{
    HID_AUTO hid_t type = text_type();
    return attribute_set_numbers(object, name, type, 0, NULL, &text);
}

bool attribute_set_names(hid_t object, const char *name, const bsb_names *names)
{
    HID_AUTO hid_t type = names->count ? text_type() : H5Tcopy(H5T_NATIVE_DOUBLE);
    return attribute_set_numbers(object, name, type, 1, &(hsize_t){names->count}, names->names);
}

struct copying {
    hid_t to;
    const char *const *except;
};

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *data)
{
    const struct copying *copying = data;
    for (const char *const *except = copying->except; *except; except++)
        if (strcmp(*except, name) == 0)
            return 0;
    HID_AUTO hid_t old = H5Aopen(from, name, H5P_DEFAULT);
    HID_AUTO hid_t stored = H5Aget_type(old);
    HID_AUTO hid_t type = H5Tcopy(stored);
    HID_AUTO hid_t space = H5Aget_space(old);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    POOL_AUTO void *values = count >= 0 && count <= MAX_VALUES
                                 ? pool_array(NULL, (size_t)count, H5Tget_size(type))
                                 : NULL;
    if (!values || H5Aread(old, type, values) < 0)
        return -1;
    HID_AUTO hid_t copy = H5Acreate2(copying->to, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    herr_t status = H5Awrite(copy, type, values);
    h5_reclaim(type, space, H5P_DEFAULT, values);
    return status;
}

bool attributes_copy(hid_t from, hid_t to, const char *const *except)
{
    struct copying copying = {to, except};
    return H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_attribute, &copying) >= 0 ||
           fail_h5("cannot copy the attributes of %s", h5_path(from));
}

hid_t attributes_keep(hid_t parent, const char *path, const char *const *except)
{
    /* An object that is absent or damaged has nothing to pass on. */
    HID_AUTO hid_t old =
        H5Lexists(parent, path, H5P_DEFAULT) > 0 ? H5Oopen(parent, path, H5P_DEFAULT) : -1;
    h5_object_info info;
    if (old < 0 || h5_get_info(old, ".", &info, H5O_INFO_NUM_ATTRS, H5P_DEFAULT) < 0)
        return 0;
    for (const char *const *name = except; *name; name++)
        info.num_attrs -= attribute_exists(old, *name);
    if (info.num_attrs == 0)
        return 0;
    hid_t kept = H5Gcreate_anon(parent, H5P_DEFAULT, H5P_DEFAULT);
    if (kept >= 0 ? attributes_copy(old, kept, except) : fail_h5("cannot replace %s", path))
        return kept;
    h5_cleanup(&kept);
    return H5I_INVALID_HID;
}

bool attributes_restore(hid_t kept, hid_t to)
{
    return !kept || attributes_copy(kept, to, (const char *const[]){NULL});
}
