#pragma once

#include "base/memory.h"

#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define NPY_FLOAT64 "'<f8'"
#define NPY_INT64 "'<i8'"
#else
#define NPY_FLOAT64 "'>f8'"
#define NPY_INT64 "'>i8'"
#endif

/* Appends the header of a .npy file in C order. `dtype` is Python source, quotes included. */
void npy_put_header(GString *out, const char *dtype, size_t rank, const uint64_t *dims);

/* Of a file in C order, of NPY_FLOAT64 or NPY_INT64: its rows, the shape of one, and where its
 * numbers start. */
bool npy_read_header(int fd, const char *dtype, uint64_t *rows, bsb_shape *shape, uint64_t *offset);
