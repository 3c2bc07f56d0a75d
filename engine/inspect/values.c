#include "inspect/values.h"

#include "base/json.h"
#include "base/names.h"
#include "base/util.h"
#include "inspect/types.h"

#include <math.h>
#include <string.h>

enum { HEAP_HEADER_BYTES = 16, MAX_ATTRIBUTE_BYTES = 64 << 20 };

static void count_elements(struct extent *extent)
{
    extent->count = !extent->null;
    for (int i = 0; i < extent->rank; i++)
        if (__builtin_mul_overflow(extent->count, extent->dims[i], &extent->count))
            extent->count = UINT64_MAX;
}

bool extent_of(hid_t space, struct extent *extent)
{
    *extent = (struct extent){.null = H5Sget_simple_extent_type(space) == H5S_NULL};
    extent->rank = H5Sget_simple_extent_dims(space, extent->dims, NULL);
    count_elements(extent);
    return extent->rank >= 0;
}

uint64_t heap_size(uint64_t bytes)
{
    return HEAP_HEADER_BYTES + divide_up(bytes, 8) * 8;
}

static void render_integer(struct text *text, hid_t type, const char *value)
{
    bool is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
    int64_t number = 0;
    memcpy(&number, value, min_u64(H5Tget_size(type), sizeof number));
    H5Tconvert(type, is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, 1, &number, NULL,
               H5P_DEFAULT);
    text_format(text, is_signed ? "%jd" : "%ju", (intmax_t)number);
}

static void render_float(struct text *text, hid_t type, const char *value)
{
    union {
        long double widest;
        double real;
    } number = {0};
    memcpy(&number, value, min_u64(H5Tget_size(type), sizeof number));
    if (H5Tconvert(type, H5T_NATIVE_DOUBLE, 1, &number, NULL, H5P_DEFAULT) >= 0 &&
        isfinite(number.real))
        json_append_double(text, number.real);
    else
        text_format(text, "null");
}

static void render_string(struct rendering *out, hid_t type, const char *value)
{
    if (H5Tis_variable_str(type) > 0) {
        const char *string;
        memcpy(&string, value, sizeof string);
        json_append_string(&out->text, string ? string : "");
        out->heap_bytes += string ? heap_size(strlen(string)) : 0;
        return;
    }
    POOL_AUTO char *string = pool_span(NULL, value, H5Tget_size(type));
    out->text.failed |= !string;
    json_append_string(&out->text, string ? string : "");
}

static void render_bytes(struct text *text, hid_t type, const char *value)
{
    text_format(text, "\"");
    for (size_t i = 0, size = H5Tget_size(type); i < size; i++)
        text_format(text, "%02x", (unsigned char)value[i]);
    text_format(text, "\"");
}

static void render(struct rendering *out, hid_t type, const char *value);

static void render_compound(struct rendering *out, hid_t type, const char *value)
{
    text_format(&out->text, "{");
    for (int i = 0, count = H5Tget_nmembers(type); i < count; i++) {
        HID_AUTO hid_t member = H5Tget_member_type(type, (unsigned)i);
        char *name = H5Tget_member_name(type, (unsigned)i);
        text_append(&out->text, ", ", i ? 2 : 0);
        json_append_string(&out->text, name ? name : "");
        text_format(&out->text, ": ");
        H5free_memory(name);
        render(out, member, value + H5Tget_member_offset(type, (unsigned)i));
    }
    text_format(&out->text, "}");
}

static void render_list(struct rendering *out, hid_t type, const char *value)
{
    HID_AUTO hid_t base = H5Tget_super(type);
    struct extent extent = {.rank = 1};
    if (H5Tget_class(type) == H5T_ARRAY) {
        extent.rank = H5Tget_array_dims2(type, extent.dims);
    } else {
        hvl_t list;
        memcpy(&list, value, sizeof list);
        extent.dims[0] = list.len;
        value = list.p;
        out->heap_bytes += list.len ? heap_size(list.len * H5Tget_size(base)) : 0;
    }
    count_elements(&extent);
    values_render(out, base, &extent, 0, extent.count, value);
}

static void render(struct rendering *out, hid_t type, const char *value)
{
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        render_integer(&out->text, type, value);
        break;
    case H5T_FLOAT:
        render_float(&out->text, type, value);
        break;
    case H5T_STRING:
        render_string(out, type, value);
        break;
    case H5T_ENUM: {
        HID_AUTO hid_t base = H5Tget_super(type);
        if (type_is_bool(type))
            text_format(&out->text, *value ? "true" : "false");
        else
            render(out, base, value);
        break;
    }
    case H5T_COMPOUND:
        render_compound(out, type, value);
        break;
    case H5T_ARRAY:
    case H5T_VLEN:
        render_list(out, type, value);
        break;
    default:
        render_bytes(&out->text, type, value);
    }
}

/* Appends a bracket for every list that has an edge just before value `index`. */
static void append_brackets(struct text *text, const struct extent *extent, uint64_t index,
                            const char *bracket)
{
    for (int i = extent->rank; i-- > 0 && index % extent->dims[i] == 0; index /= extent->dims[i])
        text_append(text, bracket, 1);
}

void values_render(struct rendering *out, hid_t type, const struct extent *extent, uint64_t first,
                   uint64_t count, const void *values)
{
    size_t size = H5Tget_size(type);
    if (extent->count == 0) {
        text_format(&out->text, extent->null ? "null" : "[]");
        return;
    }
    for (uint64_t i = 0; i < count && !out->text.failed; i++) {
        text_append(&out->text, ", ", first + i ? 2 : 0);
        append_brackets(&out->text, extent, first + i, "[");
        render(out, type, (const char *)values + i * size);
        append_brackets(&out->text, extent, first + i + 1, "]");
    }
}

static bool render_attribute(struct rendering *out, hid_t object, const char *name)
{
    struct extent extent;
    HID_AUTO hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    HID_AUTO hid_t stored = H5Aget_type(attribute);
    HID_AUTO hid_t space = H5Aget_space(attribute);
    HID_AUTO hid_t type = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    if (type < 0 || !extent_of(space, &extent))
        return fail_h5("cannot open the attribute %s of %s", name, h5_path(object));
    if (extent.count > MAX_ATTRIBUTE_BYTES / max_u64(H5Tget_size(type), 1))
        return fail(BSB_ELIMIT, "the attribute %s of %s is over %d MiB", name, h5_path(object),
                    MAX_ATTRIBUTE_BYTES >> 20);
    POOL_AUTO void *values = pool_array(NULL, extent.count, H5Tget_size(type));
    if (!values)
        return false;
    if (extent.count && H5Aread(attribute, type, values) < 0)
        return fail_h5("cannot read the attribute %s of %s", name, h5_path(object));
    json_append_string(&out->text, name);
    text_format(&out->text, ": ");
    values_render(out, type, &extent, 0, extent.count, values);
    h5_reclaim(type, space, H5P_DEFAULT, values);
    return true;
}

struct listing {
    bsb_names names;
    bool only_variable;
};

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data)
{
    struct listing *listing = data;
    if (listing->only_variable) {
        /* A reference to the heap is longer than a number. Block pointers are many, and end here.
         */
        if (info->data_size <= sizeof(int64_t))
            return 0;
        HID_AUTO hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
        HID_AUTO hid_t type = H5Aget_type(attribute);
        if (!type_is_variable(type))
            return 0;
    }
    return names_add(listing, &listing->names, name) ? 0 : -1;
}

bool attributes_render(struct rendering *out, hid_t object, bool only_variable)
{
    POOL_AUTO struct listing *listing = pool_new(NULL, struct listing);
    if (!listing)
        return false;
    listing->only_variable = only_variable;
    if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_attribute, listing) < 0)
        return fail_h5("cannot list the attributes of %s", h5_path(object));
    names_sort(&listing->names);
    text_format(&out->text, "{");
    for (size_t i = 0; i < listing->names.count; i++) {
        text_format(&out->text, i ? ",\n  " : "\n  ");
        if (!render_attribute(out, object, listing->names.names[i]))
            return false;
    }
    text_format(&out->text, listing->names.count ? "\n}" : "}");
    return !out->text.failed;
}
