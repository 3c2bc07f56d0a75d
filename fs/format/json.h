#pragma once

#include "base/memory.h"

#include <cJSON.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* Exact, unlike cJSON's numbers. NaN and the infinities become null. */
cJSON *json_real(double value);
cJSON *json_integer(int64_t value);
/* NULL becomes null. */
cJSON *json_text(const char *text);

/* Appends the value and a newline, as valid UTF-8 with the escapes of escape.h. */
void json_print(GString *out, const cJSON *value);

/* Appends Python's JSON as strict JSON: with null for NaN and the infinities, and without the
 * "__ndarray__" that marks BSB's arrays. Every other byte stays. */
void json_put_strict(GString *out, const char *text);

/* Parses Python's JSON, to look at it only: large integers are rounded. NULL if it is not JSON. */
cJSON *json_peek(const char *text);
/* The same, but numbers are raw items with their own text, so that 1.0 and 1 stay apart. */
cJSON *json_peek_exact(const char *text);
