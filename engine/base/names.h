/* Lists of names in pool memory. */
#pragma once

#include "bsbstore.h"

/* Appends a copy of `name`. The list starts zeroed; `owner` owns its array and its names. */
bool names_add(void *owner, bsb_names *list, const char *name);
bool names_copy(void *owner, const bsb_names *from, bsb_names *to);
/* A copy that owns itself. */
bsb_names *names_clone(void *owner, const bsb_names *from);

/* Sorts by code point, as Python does, and drops repeats. */
void names_sort(bsb_names *list);
bool names_contain(const bsb_names *sorted, const char *name);

/* The first byte that is a NUL or is not UTF-8. */
const char *utf8_end(const char *text);

/* These fail with BSB_EINVAL, and call the text `what`. A name must also suit an HDF5 link. */
bool text_check(const char *text, const char *what);
bool name_check(const char *name, const char *what);
/* Checks each text of a caller's list. */
bool names_check(const bsb_names *list, const char *what);
