#pragma once

#include "format/json_value.h"

/* NULL unless it is Python's JSON. A byte that is no UTF-8 becomes U+FFFD. */
cJSON *json_read(const char *text);
/* The same for a morphology's metadata, without what follows from its name and its points. */
cJSON *json_own_meta(const char *text);
