#pragma once

#include "base/memory.h"

/* Labels are joined with semicolons. One inside a label gets a backslash, and so do the
 * characters of escape.h. Spaces around a label are no part of it, so one that is gets an
 * escape too. Backslashes are doubled where they would read as the start of any of these. */
char *labels_join(bsb_names labels);
GStrv labels_split(const char *text);

/* The labels that a cell's key stands for. Fails with EIO if the set does not define it. */
const bsb_labelset *labels_find(const bsb_labelsets *sets, int64_t key);
