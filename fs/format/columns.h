/* The columns of the three CSV files that can be both read and written. */
#pragma once

#include "base/memory.h"

enum field_type {
    FIELD_REAL,
    FIELD_INTEGER,
    FIELD_TEXT, /* its value is an index into the column's texts */
};

struct column_spec {
    const char *name;
    enum field_type type;
    bool required;          /* in the header */
    const char *other_name; /* which the header may have in its place, or NULL */
};

struct layout {
    const struct column_spec *columns; /* ends in one without a name */
    /* Further columns are the user's keys. A key that could be taken for another column has this
     * prefix in the header. NULL refuses further columns. */
    const char *key_prefix;
};

enum {
    CELL_ID,
    CELL_CHUNK,
    CELL_X,
    CELL_ROTATION = 5,
    CELL_MORPHOLOGY = 8,
    CELL_LABELS,
    CELL_KEYS
};
enum { POINT_BRANCH, POINT_NUMBER, POINT_PARENT, POINT_X, POINT_LABELS = 7, POINT_KEYS };
enum { CONNECTION_COLUMNS = 6 };

extern const struct layout cell_columns, connection_columns, point_columns;

/* The name of the column for one of the user's keys. */
char *columns_heading(const struct layout *layout, const char *key);

/* Whether a heading is one of our own columns, as "Rot X" is rot_x. */
bool heading_names(const char *heading, const char *column);

/* What pandas and R call the column of row numbers. */
bool csv_is_unnamed(const char *heading);

/* Whether a spreadsheet would run a field that begins so. */
bool csv_needs_guard(char first);
/* A field's text without the apostrophe that keeps a spreadsheet from running it. */
const char *csv_unguard(const char *field);
