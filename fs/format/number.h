/* Numbers as text, the same in every locale. */
#pragma once

#include <endian.h>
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
/* Returns the same end sooner, and leaves any bytes before it. */
char *decimal_skip(char *out, double value);

/* The four digits of each number below 10,000, a byte each, with the first in the lowest. */
extern const struct digit_table {
    uint32_t of[10000];
} four_digits;

#define DIGIT_ZEROS UINT64_C(0x3030303030303030)
enum { EIGHT_DIGITS = 100000000 };

static inline uint64_t eight_digits(uint32_t value)
{
    return four_digits.of[value / 10000] | (uint64_t)four_digits.of[value % 10000] << 32;
}

static inline void digits_put(char *out, uint64_t digits)
{
    digits = htole64(digits | DIGIT_ZEROS);
    memcpy(out, &digits, sizeof digits);
}

static inline char *digits_print(char *out, uint64_t digits, unsigned count)
{
    unsigned leading_zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 8 * (count - 1)) / 8;
    digits_put(out, digits >> 8 * leading_zeros);
    return out + count - leading_zeros;
}

char *long_integer_print(char *out, int64_t value);

/* Inline, so that each column of a table has its own branches, which can then be predicted. */
__attribute__((always_inline)) static inline char *integer_print(char *out, int64_t value)
{
    if ((uint64_t)value < 10000)
        return digits_print(out, four_digits.of[value], 4);
    if ((uint64_t)value < EIGHT_DIGITS)
        return digits_print(out, eight_digits((uint32_t)value), 8);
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
