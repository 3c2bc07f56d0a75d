#pragma once

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

/* The same hash by the processor's widest instructions. Only some builds of xxHash have it. */
__attribute__((weak)) __typeof__(XXH3_64bits_withSeed) XXH3_64bits_withSeed_dispatch;

/* Each takes the hash so far, and returns it with more mixed in. */

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed_dispatch ? XXH3_64bits_withSeed_dispatch(bytes, size, hash)
                                         : XXH3_64bits_withSeed(bytes, size, hash);
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return hash_bytes(hash, &number, sizeof number);
}
