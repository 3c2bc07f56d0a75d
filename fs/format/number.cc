#include "format/number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

char *real_print(char *out, double value)
{
    return std::to_chars(out, out + NUMBER_BYTES, std::isnan(value) ? NAN : value).ptr;
}

char *decimal_print(char *out, double value)
{
    char *end = real_print(out, value);
    char *at = out + (*out == '-');
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    if (at < end && *at != 'e')
        return end;
    std::copy_backward(at, end, end + 2);
    at[0] = '.';
    at[1] = '0';
    return end + 2;
}

char *single_print(char *out, float value)
{
    return std::to_chars(out, out + NUMBER_BYTES, std::isnan(value) ? NAN : value).ptr;
}

char *integer_print(char *out, int64_t value)
{
    return std::to_chars(out, out + NUMBER_BYTES, value).ptr;
}

bool real_parse(const char *text, size_t length, double *value)
{
    bool plus = length > 1 && text[0] == '+' && text[1] != '-';
    auto result = std::from_chars(text + plus, text + length, *value);
    if (result.ec == std::errc::result_out_of_range) {
        /* GCC 11 says so of subnormal numbers too. The program never leaves the C locale. */
        *value = strtod(std::string(text, result.ptr).c_str(), nullptr);
        return std::fpclassify(*value) == FP_SUBNORMAL && result.ptr == text + length;
    }
    return result.ec == std::errc() && result.ptr == text + length;
}

bool integer_parse(const char *text, size_t length, int64_t *value)
{
    auto result = std::from_chars(text, text + length, *value);
    return result.ec == std::errc() && result.ptr == text + length;
}
