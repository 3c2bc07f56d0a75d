#pragma once

#include "format/npy_header.h"

/* Appends the header of a .npy file in C order. `dtype` is Python source, quotes included. */
void npy_put_header(GString *out, const char *dtype, size_t rank, const uint64_t *dims);
