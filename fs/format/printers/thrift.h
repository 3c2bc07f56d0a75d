/* Writes Thrift's compact protocol, as far as Parquet needs it. */
#pragma once

#include "base/memory.h"

enum thrift_type {
    THRIFT_TRUE = 1,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

/* It starts inside the outermost structure. */
struct thrift {
    GString *out;
    unsigned depth;
    unsigned last_field[8];
};

void varint_put(GString *out, uint64_t value);

/* Fields ascend within a structure, by 15 at most. An item of a list is field 0. */
void thrift_integer(struct thrift *thrift, unsigned field, enum thrift_type type, uint64_t value);
void thrift_true(struct thrift *thrift, unsigned field);
void thrift_bytes(struct thrift *thrift, unsigned field, const char *bytes, size_t size);
void thrift_text(struct thrift *thrift, unsigned field, const char *text);
void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type items, uint64_t count);
void thrift_begin(struct thrift *thrift, unsigned field);
void thrift_end(struct thrift *thrift);
