/* Python's JSON as cJSON holds it. A number, NaN or infinity is a raw item that has its own text,
 * so that none is ever rounded, and 1.0 and 1 stay apart. */
#pragma once

#include "base/memory.h"

#include <cJSON.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* The last element of a list that BSB takes for an array. */
#define JSON_ARRAY_MARK "__ndarray__"

/* NaN for any other value, and for NULL. */
double json_number(const cJSON *value);
/* Either may be NULL. 1 equals 1.0, and the order of keys counts. */
bool json_equal(const cJSON *a, const cJSON *b);
/* Whether the first, made strict, equals the second. */
bool json_shows_as(const cJSON *stored, const cJSON *shown);
/* The members of an object by key, as cJSON would search them one by one. */
GHashTable *json_members(const cJSON *object);
