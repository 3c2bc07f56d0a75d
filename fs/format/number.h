/* Numbers as text, the same in every locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Room for any number, and for the byte after it. Printing may overwrite all of it. */
enum { NUMBER_BYTES = 32 };

/* The shortest text that reads back to the same bits, or nan, inf, -inf. Returns its end. */
char *real_print(char *out, double value);
char *single_print(char *out, float value);
/* The same with a decimal point in every finite number, so that readers take a column of whole
 * values for floats. */
char *decimal_print(char *out, double value);
/* The sum of the lengths that decimal_print gives those that are not NaN. */
uint64_t decimals_length(const double *values, size_t count);

/* Each number below 10,000 with zeros before it, and from -1 on as it is, with a comma after it. */
extern const struct digit_table {
    char padded[10000][4];
    struct {
        char text[7];
        uint8_t length;
    } plain[1 + 10000];
} four_digits;

static inline char *plain_print(char *out, int64_t value)
{
    size_t length = four_digits.plain[value + 1].length;
    memcpy(out, &four_digits.plain[value + 1], sizeof *four_digits.plain);
    return out + length;
}

static inline char *padded_print(char *out, uint64_t value)
{
    memcpy(out, four_digits.padded[value], 4);
    return out + 4;
}

enum { EIGHT_DIGITS = 100000000 };

char *long_integer_print(char *out, int64_t value);

static inline bool integer_is_short(int64_t value)
{
    return (uint64_t)value + 1 <= 10000;
}

/* Inline, so that each column of a table has its own branches, which can then be predicted. */
__attribute__((always_inline)) static inline char *integer_print(char *out, int64_t value)
{
    if (integer_is_short(value))
        return plain_print(out, value);
    if (__builtin_expect((uint64_t)value < EIGHT_DIGITS, true))
        return padded_print(plain_print(out, (uint32_t)value / 10000), (uint32_t)value % 10000);
    return long_integer_print(out, value);
}

/* The same with a comma after it, for a column whose numbers are mostly below 10,000. */
__attribute__((always_inline)) static inline char *short_field_print(char *out, int64_t value)
{
    if (__builtin_expect(integer_is_short(value), true))
        return plain_print(out, value) + 1;
    out = long_integer_print(out, value);
    *out = ',';
    return out + 1;
}

/* The sum of the lengths that integer_print gives them. */
uint64_t integers_length(const int64_t *values, size_t count);

/* Whether all of the text is one number. */
bool real_parse(const char *text, size_t length, double *value);
/* The same for plain digits, which may have a minus. */
bool integer_parse(const char *text, size_t length, int64_t *value);

#ifdef __cplusplus
}
#endif

#ifndef __cplusplus
/* Whether a double holds a whole number that is small enough to be exact. */
static inline bool real_is_whole(double value)
{
    return value > -0x1p53 && value < 0x1p53 && value == (double)(int64_t)value;
}
#endif
