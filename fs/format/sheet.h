/* Reads CSV, as pandas, R and spreadsheets save it, into rows of numbers. docs/writing.md has the
 * rules. What could be read in two ways is refused. */
#pragma once

#include "format/lines.h"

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

struct layout {
    const struct column_spec *columns; /* ends in one without a name */
    /* Further columns are the user's keys. A key that could be taken for another column has this
     * prefix in the header. NULL refuses further columns. */
    const char *key_prefix;
};

struct sheet_spec {
    const struct layout *layout;
    bsb_names keys; /* those that are known */
    bool needs_header;
    row_fn *take;
    void *user;
    bsb_names skipped; /* headings to leave out, with their values. The header must have each. */
    bool skips_others; /* and all that it does not know */
};

/* The spec's `skipped` must outlive the sheet. */
struct sheet *sheet_new(const struct sheet_spec *spec);
void sheet_free(struct sheet *sheet);

/* Feed these, and finish them at the end of the input. */
struct lines *sheet_lines(struct sheet *sheet);

bool sheet_is_in_quotes(const struct sheet *sheet);

/* Fails if the input so far ends inside quotes, or has text but no header and no row. */
bool sheet_check_end(const struct sheet *sheet);

/* Fails if the input so far is text that is no header, and is not marked as a comment. */
bool sheet_check_no_title(const struct sheet *sheet);

/* Whether a header or a first row has settled the columns: the spec's, its keys, new keys. */
bool sheet_has_begun(const struct sheet *sheet);
size_t sheet_width(const struct sheet *sheet);
const struct column *sheet_column(const struct sheet *sheet, size_t index);
