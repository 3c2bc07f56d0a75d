#include "header/format.h"

#include "base/util.h"

#include <string.h>

static uint32_t rotated(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

/* The format prescribes the hash function lookup3, by Bob Jenkins, with a seed of 0. */
uint32_t header_checksum(const unsigned char *bytes, size_t size)
{
    static const unsigned mixing[] = {4, 6, 8, 16, 19, 4};
    static const unsigned ending[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t seed = 0xdeadbeef + (uint32_t)size;
    uint32_t state[3] = {seed, seed, seed};
    for (;; bytes += sizeof state, size -= sizeof state) {
        uint32_t words[3] = {0};
        memcpy(words, bytes, size < sizeof words ? size : sizeof words);
        for (size_t i = 0; i < 3; i++)
            state[i] += words[i];
        if (size <= sizeof words)
            break;
#pragma GCC unroll 6
        for (size_t i = 0; i < COUNT_OF(mixing); i++) {
            uint32_t *before = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *before) ^ rotated(*before, mixing[i]);
            *before += state[(i + 1) % 3];
        }
    }
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        uint32_t before = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ before) - rotated(before, ending[i]);
    }
    return state[2];
}
