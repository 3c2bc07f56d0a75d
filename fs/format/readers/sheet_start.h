/* A sheet's state, and how its columns and the start of its rows are found. */
#pragma once

#include "format/readers/lines.h"
#include "format/readers/record.h"
#include "format/readers/sheet_spec.h"

enum { ROW_NAME = -1, MUST_BE_EMPTY = -2, SKIPPED = -3 };

#define SKIP_ADVICE "bsbfs put --skip COLUMN leaves a column out"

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
/* Whether the next line may yet show the last title to be the header. */
bool sheet_title_may_be_header(const struct sheet *sheet);
