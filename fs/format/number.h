/* Numbers as text, the same in every locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Room for any number, and for the byte after it. */
enum { NUMBER_BYTES = 32 };

/* The shortest text that reads back to the same bits, or nan, inf, -inf. Returns its end. */
char *real_print(char *out, double value);
char *single_print(char *out, float value);
/* The same with a decimal point in every finite number, so that readers take a column of whole
 * values for floats. */
char *decimal_print(char *out, double value);
char *integer_print(char *out, int64_t value);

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

/* The length of what integer_print writes. */
static inline size_t integer_length(int64_t value)
{
    static const uint64_t powers[] = {0,
                                      10,
                                      100,
                                      1000,
                                      10000,
                                      100000,
                                      1000000,
                                      10000000,
                                      100000000,
                                      1000000000,
                                      10000000000,
                                      100000000000,
                                      1000000000000,
                                      10000000000000,
                                      100000000000000,
                                      1000000000000000,
                                      10000000000000000,
                                      100000000000000000,
                                      1000000000000000000,
                                      10000000000000000000U};
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    /* 1233 / 4096 is just under log10(2). */
    size_t digits = (size_t)(64 - __builtin_clzll(magnitude | 1)) * 1233 >> 12;
    return digits + (magnitude >= powers[digits]) + (value < 0);
}
#endif
