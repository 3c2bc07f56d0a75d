#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
/* What a comparison function returns for two numbers. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

/* For qsort and bsearch, over numbers or over structures that begin with one. */
static inline int compare_u64(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline int compare_i64(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* In an ascending array of structures that begin with a uint64_t, the last that is at most `key`.
 */
static inline size_t find_floor(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    for (size_t half; count > 1; count -= half) {
        half = count / 2;
        low += *(const uint64_t *)((const char *)items + (low + half) * size) <= key ? half : 0;
    }
    return low;
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}
