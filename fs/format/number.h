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

/* The digits of each number below 10,000: with zeros before them, and without. */
extern const struct digit_table {
    char padded[10000][4], plain[10000][4];
    uint8_t length[10000];
} four_digits;

static inline char *plain_print(char *out, uint64_t value)
{
    memcpy(out, four_digits.plain[value], 4);
    return out + four_digits.length[value];
}

static inline char *padded_print(char *out, uint64_t value)
{
    memcpy(out, four_digits.padded[value], 4);
    return out + 4;
}

enum { EIGHT_DIGITS = 100000000 };

char *long_integer_print(char *out, int64_t value);

/* Inline, so that each column of a table has its own branches, which can then be predicted. */
__attribute__((always_inline)) static inline char *integer_print(char *out, int64_t value)
{
    if ((uint64_t)value < 10000)
        return plain_print(out, (uint64_t)value);
    if ((uint64_t)value < EIGHT_DIGITS)
        return padded_print(plain_print(out, (uint32_t)value / 10000), (uint32_t)value % 10000);
    if (value != -1)
        return long_integer_print(out, value);
    out[0] = '-';
    out[1] = '1';
    return out + 2;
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
