/* The root of the file. */
#pragma once

#include "resource/common/counters.h"
#include "scope/call.h"

struct network {
    double chunk_size[3]; /* NaN if unknown */
    bool chunk_size_loaded;
    struct counters *counters;
    uint64_t pending_rows; /* connections that wait in memory, in all sets */
};

struct network *network_get(struct call *call);
struct counters *network_counters(struct call *call);

/* Every job calls this after its checks and before its first change. */
bool change_begin(struct call *call);

const double *network_chunk_size(struct call *call);
bool chunk_size_check(const double size[3]);
/* Whether a batch's size, which may be zeros, suits the file. The second also stores it. */
bool network_check_chunk_size(struct call *call, const double size[3]);
bool network_adopt_chunk_size(struct call *call, const double size[3]);
bool network_forget_chunk_size(struct call *call);

/* Fails with BSB_ERANGE unless [first, first + count) lies within `rows`. */
bool rows_check(uint64_t first, uint64_t count, uint64_t rows);
