/* Rewrites JSON text without leaking the old one.
 *
 * HDF5 keeps a variable-length string in a global heap and never frees it when it is replaced. JSON
 * may end in spaces, so text that fits is laid over the old bytes instead, and text that does not
 * fit is stored with room to grow. */
#pragma once

#include "h5/state.h"
#include "header/global_heap.h"

/* A text as the file has it, or NULL. A patch leaves its reference as it is. */
struct stored_text {
    const char *text;
    size_t length, used;             /* with its padding, and without */
    struct heap_reference reference; /* all zero if it cannot be patched */
};

/* attribute_text, for a text that patch_tail is to change. */
bool patchable_text(void *owner, struct h5 *h5, hid_t object, const char *name,
                    struct stored_text *stored);

/* Sets a string attribute of `object`, or the scalar string dataset `name` in it. Reads give the
 * old text until the file is closed, so this is for the end of a write scope. */
bool patch_attribute(struct h5 *h5, hid_t object, const char *name, const char *json);
bool patch_dataset(struct h5 *h5, hid_t group, const char *name, const char *json);

/* Overwrites a scalar string dataset with blanks. The dataset may then be removed. */
bool patch_blank(struct h5 *h5, hid_t dataset);

/* Sets an attribute to the first `kept` bytes of its stored text, followed by `tail`. Only what
 * differs is written, and `stored` follows. Its text becomes NULL if all had to be stored anew. */
bool patch_tail(struct h5 *h5, hid_t object, const char *name, struct stored_text *stored,
                size_t kept, const char *tail);

/* Nor does HDF5 free a string when its attribute or its object goes. So find the strings before
 * that, and free them after it. `names` ends in NULL, or is NULL for an object that is to go. */
struct heap_strings;
struct heap_strings *heap_strings_find(void *owner, struct h5 *h5, const char *path,
                                       const char *const *names);
bool heap_strings_free(struct h5 *h5, const struct heap_strings *strings);

/* Once HDF5 has written its own copies of the heaps, and will not use them again. */
bool patches_apply(struct h5 *h5);
