/* How the values of a key or a property stand in a CSV file. Readers guess a column's type from its
 * first rows, so it has whole numbers throughout, or a decimal point throughout. */
#pragma once

#include "format/number.h"

#include <math.h>

/* Whether a reader can take it as an int64. */
static inline bool key_value_is_whole(double value)
{
    return fabs(value) < 0x1p63 && value == (double)(int64_t)value;
}

/* As decimal_print. `is_whole` says that all values of its column are. */
static inline char *key_value_print(char *out, double value, bool is_whole)
{
    if (!is_whole || !key_value_is_whole(value))
        return decimal_print(out, value);
    /* The sign is apart, so that -0 keeps it. */
    *out = '-';
    return integer_print(out + (signbit(value) ? 1 : 0), (int64_t)fabs(value));
}
