#include "format/printers/npy.h"

#include <inttypes.h>

enum { ALIGNMENT = 64 };

void npy_put_header(GString *out, const char *dtype, size_t rank, const uint64_t *dims)
{
    g_autoptr(GString) header = g_string_new(NULL);
    g_string_printf(header, NPY_HEADER_START, dtype);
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
