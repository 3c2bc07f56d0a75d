/* JSON as Python writes it, handled as spans of the original text.
 *
 * A parser that builds a tree would refuse NaN and Infinity, round integers past 2^53 and turn 1.0
 * into 1. Here a value that is not replaced is never converted, so it survives to the byte. */
#pragma once

#include "base/pool.h"
#include "bsbstore.h"

enum { JSON_MAX_DEPTH = 200 };

/* A well-formed value. `start` is NULL for one that is absent. */
struct json {
    const char *start, *end;
};

/* Checks all of `text`, which ends in a NUL. A failure has the code `status` and names `what`. */
bool json_parse(const char *text, const char *what, bsb_status status, struct json *value);
bool json_parse_object(const char *text, const char *what, bsb_status status, struct json *value);

/* For a caller's bytes, which need not end in a NUL and must be UTF-8. */
bool json_check(const char *bytes, size_t length, const char *what);

static inline bool json_is(struct json value, char first)
{
    return value.start && *value.start == first;
}

static inline int json_length(struct json value)
{
    return (int)(value.end - value.start);
}

/* One step through an object or an array, whose items have no key. Start with a zeroed item. */
struct json_item {
    struct json key, value;
};
bool json_next(struct json container, struct json_item *item);

/* The last member with this name, which must be plain ASCII. */
struct json json_member(struct json object, const char *name);

/* These record no error. */
bool json_integer(struct json value, int64_t *number);
/* An object's key that spells an integer. */
bool json_key_integer(struct json key, int64_t *number);
/* Python's idea of truth. */
bool json_truth(struct json value);

/* These two lose nothing of a Python string: see character.h. */
char *json_string(void *owner, struct json value);
/* Bytes that are no character become question marks. */
void json_append_string(struct text *text, const char *string);
void json_append_double(struct text *text, double number);

/* The text of `object`, which may be absent, with one member set to the JSON text `value`, or
 * removed if that is NULL. */
char *json_with(void *owner, struct json object, const char *name, const char *value);

/* The span of text that is known to be one value, such as the result of json_with. */
struct json json_of(const char *text);
