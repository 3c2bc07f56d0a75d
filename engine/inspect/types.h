/* HDF5 types in other terms. */
#pragma once

#include "base/pool.h"
#include "h5/library.h"

/* For people: "float64", "string", "list of int32". */
char *type_name(void *owner, hid_t type);

/* Appends the numpy type that has the same bytes, as a Python literal. False if there is none, and
 * then the text is of no use. It records no error. */
bool type_append_dtype(struct text *text, hid_t type);

/* h5py's bool, which is an enum. */
bool type_is_bool(hid_t type);

/* Whether values have parts that lie in the file's global heap. */
bool type_is_variable(hid_t type);
