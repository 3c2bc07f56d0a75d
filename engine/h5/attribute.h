/* Attributes, in the types that h5py gives them. An absent attribute is never an error. */
#pragma once

#include "h5/library.h"

/* Up to this many, attributes are quicker in their group's header than in an index. */
enum { FEW_ATTRIBUTES = 64 };

/* An attribute holds under 64 KiB, and each string takes 16 bytes of that. */
enum { ATTRIBUTE_MAX_NAMES = 4090 };

/* A variable-length UTF-8 string. The caller closes it. */
hid_t text_type(void);

bool attribute_exists(hid_t object, const char *name);

/* An absent one gives NULL, an empty list, no numbers, or leaves `*value` as it is. */
bool attribute_text(void *owner, hid_t object, const char *name, const char **text);
bool attribute_names(void *owner, hid_t object, const char *name, bsb_names *names);
bool attribute_numbers(void *owner, hid_t object, const char *name, hid_t type, void *pointer,
                       size_t *count);
bool attribute_integer(hid_t object, const char *name, int64_t *value);

bool attribute_set_text(hid_t object, const char *name, const char *text);
bool attribute_set_names(hid_t object, const char *name, const bsb_names *names);
bool attribute_set_numbers(hid_t object, const char *name, hid_t type, int rank,
                           const hsize_t *dims, const void *values);
bool attribute_set_integer(hid_t object, const char *name, int64_t value);
/* Adds one to an integer, if it exists. */
bool attribute_raise(hid_t object, const char *name);
bool attribute_remove(hid_t object, const char *name);

/* Copies every attribute but those in `except`, a list that ends in NULL. */
bool attributes_copy(hid_t from, hid_t to, const char *const *except);

/* For an object that is about to be replaced: the same attributes, on a nameless group that the
 * caller closes. It is 0 if there are none, and negative on failure. */
hid_t attributes_keep(hid_t parent, const char *path, const char *const *except);
bool attributes_restore(hid_t kept, hid_t to);

/* The strings of an open attribute or dataset, of fixed or variable length. */
bool strings_read(void *owner, hid_t item, bsb_names *strings);
