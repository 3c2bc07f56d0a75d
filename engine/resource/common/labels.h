/* Numbered sets of labels, which cells and morphology points share. Keys always ascend. */
#pragma once

#include "base/map.h"
#include "bsbstore.h"
#include "h5/library.h"

/* Reads the JSON attribute `name`. An absent one gives the empty set alone. */
bool labelsets_load(void *owner, hid_t object, const char *name, bsb_labelsets *sets);
char *labelsets_format(void *owner, const bsb_labelsets *sets);
bool labelsets_copy(void *owner, const bsb_labelsets *from, bsb_labelsets *to);

/* Checks a caller's sets. */
bool labelsets_check(const bsb_labelsets *sets);

/* BSB cannot compare labels once one has a lone surrogate. So the second function fails unless
 * the stored sets, which may be NULL, have such a label already. */
bool labelsets_have_surrogate(const bsb_labelsets *sets);
bool labelsets_allow_surrogate(const bsb_labelsets *stored);

/* Sets that can grow. */
struct label_table {
    bsb_labelsets sets;
    struct map *keys; /* by the JSON of the labels; made when first needed */
    bool changed;
};

/* The key of these labels, in any order. They are added if they are new. `flags` are the call's. */
bool label_table_key(struct label_table *label_table, const bsb_names *labels, unsigned flags,
                     int64_t *key);
