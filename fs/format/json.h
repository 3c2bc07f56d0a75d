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

/* The same on one line, without the newline. */
void json_print_line(GString *out, const cJSON *value);

/* Appends Python's JSON as strict JSON: with null for NaN and the infinities, and without the
 * "__ndarray__" that marks BSB's arrays. Every other byte stays. */
void json_put_strict(GString *out, const char *text);

/* Parses Python's JSON, to look at it only: large integers are rounded. NULL if it is not JSON. */
cJSON *json_peek(const char *text);
/* The same, but numbers are raw items with their own text, so that 1.0 and 1 stay apart. */
cJSON *json_peek_exact(const char *text);
/* Parses it without loss: each number, NaN and infinity is a raw item that has its text. */
cJSON *json_exact(const char *text);
/* Of two such values, or NULL. 1 equals 1.0, and the order of keys counts. */
bool json_equal(const cJSON *a, const cJSON *b);
/* The members of an object by key, as cJSON would search them one by one. */
GHashTable *json_members(const cJSON *object);
/* Whether the first, made strict, equals the second. */
bool json_shows_as(const cJSON *stored, const cJSON *shown);
/* json_exact of a morphology's metadata, without what follows from its name and its points. */
cJSON *json_own_meta(const char *text);
