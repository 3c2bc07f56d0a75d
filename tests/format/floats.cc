/* floats SEED COUNT: compares the printer of floats with std::to_chars, and prints what differs. */
#include "format/number.h"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>

static std::string standard(double value)
{
    char text[NUMBER_BYTES];
    return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

static std::string with_point(std::string text)
{
    if (text.find_first_of(".n") == std::string::npos)
        text.insert(std::min(text.find('e'), text.size()), ".0");
    return text;
}

static bool agrees(double value)
{
    char text[NUMBER_BYTES];
    std::string expected = standard(value);
    std::string real(text, real_print(text, value));
    std::string decimal(text, decimal_print(text, value));
    bool same = real == expected && decimal == with_point(expected) &&
                decimals_length(&value, 1) == decimal.size();
    if (!same)
        printf("%a: %s and %s, not %s\n", value, real.c_str(), decimal.c_str(), expected.c_str());
    return same;
}

/* The neighbours of a short decimal, or of a power of two, are the hardest to round. */
static bool agrees_around(double value)
{
    return agrees(value) && agrees(-value) && agrees(std::nextafter(value, 0)) &&
           agrees(std::nextafter(value, INFINITY));
}

int main(int argc, char **argv)
{
    std::mt19937_64 random(strtoull(argv[1], nullptr, 10));
    long count = strtol(argv[2], nullptr, 10);
    bool ok = agrees_around(0) && agrees_around(INFINITY);
    for (int power = -1074; power < 1024; power++)
        ok = ok && agrees_around(std::ldexp(1, power));
    long done = 0;
    for (; ok && done < count; done++) {
        auto mantissa = static_cast<double>(random() >> 11);
        auto digits = static_cast<double>(random() >> (11 + random() % 53));
        ok = agrees_around(std::ldexp(mantissa, static_cast<int>(random() % 56) - 65)) &&
             agrees_around(digits / std::pow(10, static_cast<double>(random() % 18))) &&
             agrees(std::ldexp(mantissa, static_cast<int>(random() % 2090) - 1125));
    }
    printf("%ld rounds\n", done);
    return ok ? 0 : 1;
}
