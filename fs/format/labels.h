#pragma once

#include "base/memory.h"

/* Labels are joined with semicolons. One inside a label gets a backslash, and so do the
 * characters of escape.h. Spaces around a label are no part of it, so one that is gets an
 * escape too. Backslashes are doubled where they would read as the start of any of these. */
char *labels_join(bsb_names labels);
GStrv labels_split(const char *text);
