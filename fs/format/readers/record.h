#pragma once

#include "base/memory.h"

/* The fields of one record, each ending in a NUL. */
struct record {
    char delimiter;
    bool in_quotes; /* the last field goes on in the next line */
    GString *bytes;
    GArray *starts;
    bool complete;
};

void record_init(struct record *record, char delimiter);
void record_clear(struct record *record);
bool record_feed(struct record *record, const char *line, size_t length, char ending);

static inline char *record_field(const struct record *record, size_t index)
{
    return record->bytes->str + g_array_index(record->starts, size_t, index);
}
