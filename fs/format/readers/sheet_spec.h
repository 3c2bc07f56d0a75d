/* What a reader of CSV is to look for, and the columns that it finds. */
#pragma once

#include "format/columns.h"

struct column {
    char *name;
    enum field_type type;
    bool required;
    const char *other_name;
    bool given;          /* the input has it */
    bool has_other_name; /* and calls it that */
    GPtrArray *texts;    /* the distinct ones, in order of first use */
    GHashTable *text_indices;
};

struct sheet;

/* A row has a value per column, which is NaN where the input has none. It may be changed. */
typedef bool row_fn(struct sheet *sheet, double *values, void *user);

struct sheet_spec {
    const struct layout *layout;
    bsb_names keys; /* those that are known */
    bool needs_header;
    row_fn *take;
    void *user;
    bsb_names skipped; /* headings to leave out, with their values. The header must have each. */
    bool skips_others; /* and all that it does not know */
};
