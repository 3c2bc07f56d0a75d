#include "format/number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

static constexpr digit_table make_four_digits() noexcept
{
    digit_table table = {};
    table.plain[0] = {"-1,", 2};
    for (unsigned i = 0; i < 10000; i++) {
        auto &plain = table.plain[i + 1];
        for (unsigned k = 0, unit = 1000; unit; k++, unit /= 10) {
            table.padded[i][k] = static_cast<char>('0' + i / unit % 10);
            if (i >= unit || unit == 1)
                plain.text[plain.length++] = table.padded[i][k];
        }
        plain.text[plain.length] = ',';
    }
    return table;
}

const digit_table four_digits = make_four_digits();

static const uint64_t powers_of_ten[] = {1,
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

static inline char *eight_print(char *out, uint64_t value)
{
    auto digits = static_cast<uint32_t>(value);
    return padded_print(padded_print(out, digits / 10000), digits % 10000);
}

char *long_integer_print(char *out, int64_t value)
{
    auto magnitude = static_cast<uint64_t>(value);
    if (value < 0) {
        *out++ = '-';
        magnitude = -magnitude;
    }
    if (magnitude < EIGHT_DIGITS)
        return integer_print(out, static_cast<int64_t>(magnitude));
    return eight_print(integer_print(out, static_cast<int64_t>(magnitude / EIGHT_DIGITS)),
                       magnitude % EIGHT_DIGITS);
}

enum { BLOCK_NUMBERS = 256 };

/* 0 unless all are from -1 to under 2^29. The compiler takes several numbers at once here. */
__attribute__((always_inline)) static inline uint64_t block_length(const int64_t *values)
{
    uint64_t bits = 0;
    int32_t length = 0;
    for (size_t i = 0; i < BLOCK_NUMBERS; i++) {
        bits |= static_cast<uint64_t>(values[i]) + 1;
        auto value = static_cast<int32_t>(values[i]);
        length += 1 + (value < 0) + (value > 9) + (value > 99) + (value > 999) + (value > 9999) +
                  (value > 99999) + (value > 999999) + (value > 9999999) + (value > 99999999);
    }
    return bits >> 29 ? 0 : static_cast<uint64_t>(length);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static uint64_t block_length_avx2(const int64_t *values)
{
    return block_length(values);
}
#endif

static uint64_t quickest_block_length(const int64_t *values)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return block_length_avx2(values);
#endif
    return block_length(values);
}

uint64_t integers_length(const int64_t *values, size_t count)
{
    uint64_t length = 0;
    for (size_t first = 0; first < count; first += BLOCK_NUMBERS) {
        size_t end = std::min<size_t>(first + BLOCK_NUMBERS, count);
        uint64_t known = end - first == BLOCK_NUMBERS ? quickest_block_length(values + first) : 0;
        char text[NUMBER_BYTES];
        for (size_t i = first; !known && i < end; i++)
            length += static_cast<uint64_t>(integer_print(text, values[i]) - text);
        length += known;
    }
    return length;
}

/* The upper half of the product. */
static uint64_t product_high(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
#else
    uint64_t cross = (a >> 32) * (b & UINT32_MAX) + ((a & UINT32_MAX) * (b & UINT32_MAX) >> 32);
    uint64_t other = (a & UINT32_MAX) * (b >> 32) + (cross & UINT32_MAX);
    return (a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32);
#endif
}

/* The decimals of the shortest text for `magnitude`, as a whole number of `*places` digits.
 *
 * The double is m / 2^s, and all that is nearer to it than 1 / 2^(s + 1) reads back as it. With the
 * fewest places at which that interval is over one unit wide, it is under ten units wide. So it has
 * at most one multiple of ten, which is then the shortest. Otherwise the nearest unit is. Its ends
 * have more places than that, and a power of two, whose interval is narrower below, has fewer. */
__attribute__((always_inline)) static inline uint64_t shortest_decimals(double magnitude,
                                                                        unsigned *places)
{
    uint64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    unsigned shift = 1075 - static_cast<unsigned>(bits >> 52);
    uint64_t mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    /* 1233 / 4096 is just under log10(2). */
    *places = (shift * 1233 >> 12) + 1;
    uint64_t scale = powers_of_ten[*places];
    uint64_t unit = UINT64_C(1) << shift;
    uint64_t fraction = mantissa & (unit - 1);
    uint64_t units = product_high(fraction << (64 - shift), scale);
    uint64_t rest = fraction * scale & (unit - 1);
    uint64_t last = units % 10;
    uint64_t above_ten = last * unit + rest;
    /* Masks, since no branch here could be predicted. */
    uint64_t goes_down = -static_cast<uint64_t>(above_ten < scale / 2);
    uint64_t goes_up = -static_cast<uint64_t>(10 * unit - above_ten < scale / 2);
    uint64_t nearest = last + static_cast<uint64_t>(rest + units % 2 > unit / 2);
    return units - last + (10 & goes_up) + (nearest & ~(goes_down | goes_up));
}

/* Without the zeros at the end. The number is not 0. */
__attribute__((always_inline)) static inline unsigned needed_places(uint64_t decimals,
                                                                    unsigned places)
{
    if (decimals % 100)
        return places - static_cast<unsigned>(decimals % 10 == 0);
    for (; decimals % 10000 == 0; decimals /= 10000)
        places -= 4;
    for (; decimals % 10 == 0; decimals /= 10)
        places--;
    return places;
}

/* With them, and with more up to 16 places. */
__attribute__((always_inline)) static inline void decimals_print(char *out, uint64_t decimals,
                                                                 unsigned places)
{
    for (; places > 16; places--) {
        *out++ = static_cast<char>('0' + decimals / powers_of_ten[places - 1]);
        decimals %= powers_of_ten[places - 1];
    }
    decimals *= powers_of_ten[16 - places];
    eight_print(eight_print(out, decimals / EIGHT_DIGITS), decimals % EIGHT_DIGITS);
}

/* What std::to_chars gives, in under half the time, for the sizes that coordinates have: there it
 * takes no exponent, and the arithmetic is exact in 128 bits. Returns NULL for any other number. */
template <bool needs_point, bool needs_decimals>
static inline char *usual_print(char *out, double value)
{
    double magnitude = std::fabs(value);
    if (!(magnitude < 0x1p40))
        return nullptr;
    auto whole = static_cast<int64_t>(magnitude);
    bool is_whole = static_cast<double>(whole) == magnitude;
    if (is_whole ? whole >= 100000 : magnitude < 0x1p-8)
        return nullptr;
    *out = '-';
    out = integer_print(out + (std::signbit(value) ? 1 : 0), whole);
    out[0] = '.';
    out[1] = '0';
    if (is_whole)
        return needs_point ? out + 2 : out;
    unsigned places = 0;
    uint64_t decimals = shortest_decimals(magnitude, &places);
    if (needs_decimals)
        decimals_print(out + 1, decimals, places);
    return out + 1 + needed_places(decimals, places);
}

char *real_print(char *out, double value)
{
    char *end = usual_print<false, true>(out, value);
    return end ? end : std::to_chars(out, out + NUMBER_BYTES, std::isnan(value) ? NAN : value).ptr;
}

char *decimal_print(char *out, double value)
{
    char *end = usual_print<true, true>(out, value);
    if (end)
        return end;
    end = real_print(out, value);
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

uint64_t decimals_length(const double *values, size_t count)
{
    uint64_t length = 0;
    char text[NUMBER_BYTES];
    for (size_t i = 0; i < count; i++) {
        if (std::isnan(values[i]))
            continue;
        char *end = usual_print<true, false>(text, values[i]);
        length += static_cast<uint64_t>((end ? end : decimal_print(text, values[i])) - text);
    }
    return length;
}

char *single_print(char *out, float value)
{
    return std::to_chars(out, out + NUMBER_BYTES, std::isnan(value) ? NAN : value).ptr;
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
