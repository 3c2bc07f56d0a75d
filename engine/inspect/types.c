#include "inspect/types.h"

#include "base/character.h"
#include "base/names.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>

static bool has_members(hid_t type, const char *first, const char *second)
{
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) == 0 &&
           H5Tget_member_index(type, second) == 1;
}

bool type_is_bool(hid_t type)
{
    return H5Tget_class(type) == H5T_ENUM && H5Tget_size(type) == 1 &&
           has_members(type, "FALSE", "TRUE");
}

bool type_is_variable(hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    bool found = class == H5T_VLEN || H5Tis_variable_str(type) > 0;
    int parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class == H5T_ARRAY;
    for (int i = 0; !found && i < parts; i++) {
        HID_AUTO hid_t part =
            class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, (unsigned)i);
        found = type_is_variable(part);
    }
    return found;
}

static bool is_ieee(hid_t type)
{
    static const size_t mantissas[] = {[2] = 10, [4] = 23, [8] = 52};
    size_t size = H5Tget_size(type);
    size_t sign, exponent_at, exponent, mantissa_at, mantissa;
    return H5Tget_class(type) == H5T_FLOAT && size < COUNT_OF(mantissas) && mantissas[size] &&
           H5Tget_fields(type, &sign, &exponent_at, &exponent, &mantissa_at, &mantissa) >= 0 &&
           sign == 8 * size - 1 && mantissa == mantissas[size] && mantissa_at == 0 &&
           exponent == sign - mantissa && H5Tget_ebias(type) == ((size_t)1 << (exponent - 1)) - 1 &&
           H5Tget_order(type) != H5T_ORDER_VAX;
}

/* h5py's complex number, which is a compound. */
static bool is_complex(hid_t type)
{
    if (H5Tget_class(type) != H5T_COMPOUND || !has_members(type, "r", "i"))
        return false;
    HID_AUTO hid_t real = H5Tget_member_type(type, 0);
    HID_AUTO hid_t imaginary = H5Tget_member_type(type, 1);
    size_t size = H5Tget_size(real);
    return is_ieee(real) && size > 2 && H5Tequal(real, imaginary) > 0 &&
           H5Tget_member_offset(type, 1) == size && H5Tget_size(type) == 2 * size;
}

char *type_name(void *owner, hid_t type)
{
    size_t bits = 8 * H5Tget_size(type);
    H5T_class_t class = H5Tget_class(type);
    switch (class) {
    case H5T_INTEGER:
        return pool_format(owner, "%sint%zu", H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "", bits);
    case H5T_FLOAT:
        return pool_format(owner, "float%zu", bits);
    case H5T_BITFIELD:
        return pool_format(owner, "bitfield%zu", bits);
    case H5T_STRING:
        return pool_text(owner, "string");
    case H5T_OPAQUE:
        return pool_text(owner, "opaque");
    case H5T_REFERENCE:
        return pool_text(owner, "reference");
    case H5T_ENUM:
        return pool_text(owner, type_is_bool(type) ? "bool" : "enum");
    case H5T_COMPOUND:
        return is_complex(type) ? pool_format(owner, "complex%zu", bits)
                                : pool_text(owner, "compound");
    case H5T_VLEN:
    case H5T_ARRAY: {
        HID_AUTO hid_t base = H5Tget_super(type);
        POOL_AUTO char *name = type_name(NULL, base);
        return name ? pool_format(owner, "%s of %s", class == H5T_VLEN ? "list" : "array", name)
                    : NULL;
    }
    default:
        return pool_text(owner, "unknown");
    }
}

static bool append_number(struct text *text, hid_t type, char kind)
{
    size_t size = H5Tget_size(type);
    const char *order = size == 1 ? "|" : H5Tget_order(type) == H5T_ORDER_BE ? ">" : "<";
    text_format(text, "'%s%c%zu'", order, kind, size);
    return true;
}

static bool append_integer(struct text *text, hid_t type, bool is_signed)
{
    size_t size = H5Tget_size(type);
    return size <= 8 && !(size & (size - 1)) && H5Tget_precision(type) == 8 * size &&
           append_number(text, type, is_signed ? 'i' : 'u');
}

/* In ASCII, so that it suits every version of the .npy header. */
static bool append_field_name(struct text *text, const char *name)
{
    if (!name || !*name || *utf8_end(name))
        return false;
    text_format(text, "'");
    for (const char *at = name; *at;) {
        uint32_t code;
        at += character_read(at, &code);
        text_format(text,
                    code < ' ' || code > '~' || code == '\'' || code == '\\' ? "\\U%08x" : "%c",
                    code);
    }
    text_format(text, "'");
    return true;
}

static bool append_field(struct text *text, const char *name, hid_t type)
{
    hsize_t dims[H5S_MAX_RANK];
    int rank = H5Tget_class(type) == H5T_ARRAY ? H5Tget_array_dims2(type, dims) : 0;
    HID_AUTO hid_t base = rank > 0 ? H5Tget_super(type) : H5Tcopy(type);
    text_format(text, "(");
    bool fits = append_field_name(text, name);
    text_format(text, ", ");
    fits = fits && type_append_dtype(text, base);
    for (int i = 0; i < rank; i++)
        text_format(text, "%s%ju,%s", i ? " " : ", (", (uintmax_t)dims[i], i + 1 < rank ? "" : ")");
    text_format(text, "), ");
    return fits;
}

static void append_gap(struct text *text, uint64_t from, uint64_t to)
{
    if (to > from)
        text_format(text, "('', '|V%ju'), ", (uintmax_t)(to - from));
}

static bool append_compound(struct text *text, hid_t type)
{
    int count = H5Tget_nmembers(type);
    POOL_AUTO struct member {
        uint64_t offset;
        unsigned index;
    } *members = count > 0 ? pool_raw(NULL, (size_t)count, sizeof *members) : NULL;
    if (!members)
        return false;
    for (unsigned i = 0; i < (unsigned)count; i++)
        members[i] = (struct member){H5Tget_member_offset(type, i), i};
    qsort(members, (size_t)count, sizeof *members, compare_u64);
    uint64_t end = 0;
    bool fits = true;
    text_format(text, "[");
    for (int i = 0; fits && i < count; i++) {
        HID_AUTO hid_t member = H5Tget_member_type(type, members[i].index);
        char *name = H5Tget_member_name(type, members[i].index);
        append_gap(text, end, members[i].offset);
        fits = members[i].offset >= end && append_field(text, name, member);
        end = members[i].offset + H5Tget_size(member);
        H5free_memory(name);
    }
    append_gap(text, end, H5Tget_size(type));
    text_format(text, "]");
    return fits && end <= H5Tget_size(type);
}

bool type_append_dtype(struct text *text, hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    switch (class) {
    case H5T_INTEGER:
        return append_integer(text, type, H5Tget_sign(type) != H5T_SGN_NONE);
    case H5T_BITFIELD:
        return append_integer(text, type, false);
    case H5T_FLOAT:
        return (is_ieee(type) || H5Tequal(type, H5T_NATIVE_LDOUBLE) > 0) &&
               append_number(text, type, 'f');
    case H5T_STRING:
    case H5T_OPAQUE:
        text_format(text, "'|%c%zu'", class == H5T_STRING ? 'S' : 'V', H5Tget_size(type));
        return H5Tis_variable_str(type) <= 0;
    case H5T_ENUM: {
        HID_AUTO hid_t base = H5Tget_super(type);
        return type_is_bool(type) ? append_number(text, type, 'b') : type_append_dtype(text, base);
    }
    case H5T_COMPOUND:
        return is_complex(type) ? append_number(text, type, 'c') : append_compound(text, type);
    default:
        return false;
    }
}
