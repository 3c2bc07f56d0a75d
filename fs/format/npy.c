#include "format/npy.h"

#include "base/io.h"

#include <inttypes.h>

enum { ALIGNMENT = 64 };

#define HEADER_START "{'descr': %s, 'fortran_order': False, 'shape': ("

void npy_put_header(GString *out, const char *dtype, size_t rank, const uint64_t *dims)
{
    g_autoptr(GString) header = g_string_new(NULL);
    g_string_printf(header, HEADER_START, dtype);
    for (size_t i = 0; i < rank; i++)
        g_string_append_printf(header, "%s%" PRIu64, i ? ", " : "", dims[i]);
    g_string_append(header, rank == 1 ? ",), }" : "), }");

    /* Version 3 has room for a long compound type, and allows UTF-8 in its names. */
    bool version_1 = g_str_is_ascii(header->str) && header->len < UINT16_MAX - ALIGNMENT;
    const char magic[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', version_1 ? 1 : 3, 0};
    size_t length_bytes = version_1 ? 2 : 4;
    while ((sizeof magic + length_bytes + header->len + 1) % ALIGNMENT)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');
    uint32_t length = GUINT32_TO_LE((uint32_t)header->len);
    g_string_append_len(out, magic, sizeof magic);
    g_string_append_len(out, (const char *)&length, (gssize)length_bytes);
    g_string_append(out, header->str);
}

/* Of version 1, which numpy writes for every such array. */
bool npy_read_header(int fd, const char *dtype, uint64_t *rows, bsb_shape *shape, uint64_t *offset)
{
    static const char magic[] = "\x93NUMPY\x01";
    g_autofree char *start = g_strdup_printf(HEADER_START, dtype);
    uint8_t fixed[sizeof magic + 2] = {0};
    bool ok = io_read(fd, 0, sizeof fixed, fixed) && memcmp(fixed, magic, sizeof magic) == 0;
    size_t length = fixed[sizeof magic] | (size_t)fixed[sizeof magic + 1] << 8;
    g_autofree char *header = g_malloc0(length + 1);
    ok = ok && io_read(fd, sizeof fixed, length, header) && g_str_has_prefix(header, start);
    uint64_t dims[BSB_MAX_RANK + 1] = {0};
    unsigned rank = 0;
    char *at = ok ? header + strlen(start) : header;
    for (; ok && rank <= BSB_MAX_RANK && g_ascii_isdigit(*at); at += strspn(at, ", "))
        dims[rank++] = g_ascii_strtoull(at, &at, 10);
    if (!rank || *at != ')')
        return fail(EINVAL, "it is not a .npy file of %s in C order",
                    same(dtype, NPY_INT64) ? "int64" : "float64");
    *rows = dims[0];
    *offset = sizeof fixed + length;
    shape->rank = rank - 1;
    memcpy(shape->dims, dims + 1, sizeof shape->dims);
    return true;
}
