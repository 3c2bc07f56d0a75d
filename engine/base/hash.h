#pragma once

#include <stdint.h>
#include <xxhash.h>

/* XXH3, chained through its seed. Journals on disk depend on it. */
static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return hash_bytes(hash, &number, sizeof number);
}
