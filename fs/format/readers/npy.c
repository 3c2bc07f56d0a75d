#include "format/readers/npy.h"

#include "base/io.h"

/* Of version 1, which numpy writes for every such array. */
bool npy_read_header(int fd, const char *dtype, uint64_t *rows, bsb_shape *shape, uint64_t *offset)
{
    static const char magic[] = "\x93NUMPY\x01";
    g_autofree char *start = g_strdup_printf(NPY_HEADER_START, dtype);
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
