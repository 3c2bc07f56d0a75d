#pragma once

#include "format/npy_header.h"

/* Of a file in C order, of NPY_FLOAT64 or NPY_INT64: its rows, the shape of one, and where its
 * numbers start. */
bool npy_read_header(int fd, const char *dtype, uint64_t *rows, bsb_shape *shape, uint64_t *offset);
