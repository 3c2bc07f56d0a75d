/* What sheet.c, which reads the rows, shares with sheet_start.c, which finds where they start. */
#pragma once

#include "format/sheet.h"

enum { ROW_NAME = -1, MUST_BE_EMPTY = -2, SKIPPED = -3 };

#define SKIP_ADVICE "bsbfs put --skip COLUMN leaves a column out"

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

struct sheet {
    struct sheet_spec spec;
    struct lines lines;
    GArray *columns;
    size_t own_columns; /* those of the spec, without the keys */
    GArray *targets;    /* per field: a column's index, ROW_NAME, MUST_BE_EMPTY or SKIPPED */
    char *header;       /* as it was written, or NULL */
    char delimiter;     /* 0 until the rows begin */
    char decimal_mark;  /* 0 until one is seen */
    bool mark_is_sure;  /* some number could not be read as having thousands */
    unsigned titles;
    char *title; /* the last of them */
    uint64_t rows;
    struct record record;
    GString *raw; /* the record as it was written */
    double *values;
};

static inline struct column *column_at(const struct sheet *sheet, size_t index)
{
    return &g_array_index(sheet->columns, struct column, index);
}

void sheet_add_column(struct sheet *sheet, struct column_spec spec);

/* Takes a line before the rows: a title, the header, or the first row, which the caller has yet to
 * read. */
bool sheet_start(struct sheet *sheet, const char *line, size_t length, bool *is_row);

/* For input that has no header. */
bool sheet_check_none_skipped(const struct sheet *sheet);
bool sheet_fail_without_header(const struct sheet *sheet);
