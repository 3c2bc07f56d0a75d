#pragma once

#include "format/json_value.h"

/* Exact, unlike cJSON's numbers. NaN and the infinities become null. */
cJSON *json_real(double value);
cJSON *json_integer(int64_t value);
/* NULL becomes null. */
cJSON *json_text(const char *text);

/* Appends the value and a newline, as valid UTF-8 with the escapes of escape.h. */
void json_print(GString *out, const cJSON *value);

/* The same on one line, without the newline. */
void json_print_line(GString *out, const cJSON *value);

/* Appends Python's JSON as strict JSON: with null for NaN and the infinities, and without the
 * "__ndarray__" that marks BSB's arrays. Every other byte stays. */
void json_put_strict(GString *out, const char *text);
