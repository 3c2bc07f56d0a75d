/* NumPy's .npy files. */
#pragma once

#include "base/memory.h"

#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define NPY_FLOAT64 "'<f8'"
#define NPY_INT64 "'<i8'"
#else
#define NPY_FLOAT64 "'>f8'"
#define NPY_INT64 "'>i8'"
#endif

#define NPY_HEADER_START "{'descr': %s, 'fortran_order': False, 'shape': ("
