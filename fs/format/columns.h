/* The columns of the three CSV files that can be both read and written. */
#pragma once

#include "format/sheet.h"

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
/* Appends the header line, with a column for each of the user's keys. */
void columns_put_header(GString *out, const struct layout *layout, bsb_names keys);
