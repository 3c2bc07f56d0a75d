/* How values stand in the CSV that we write, and the way back. */
#pragma once

#include "base/memory.h"
#include "format/number.h"

/* Each appends one field, and then the character `after`. */
void csv_put_text(GString *out, const char *stored, char after);
void csv_put_real(GString *out, double value, char after);
void csv_put_decimal(GString *out, double value, char after);
void csv_put_integer(GString *out, int64_t value, char after);

/* Text as a field, to append many times. */
char *csv_field(const char *text);

/* A field's text without the apostrophe that keeps a spreadsheet from running it. */
const char *csv_unguard(const char *field);

/* Labels are joined with semicolons. One inside a label gets a backslash, and so do the
 * characters of escape.h. Spaces around a label are no part of it, so one that is gets an
 * escape too. Backslashes are doubled where they would read as the start of any of these. */
char *labels_join(bsb_names labels);
GStrv labels_split(const char *text);

/* Whether a heading is one of our own columns, as "Rot X" is rot_x. */
bool heading_names(const char *heading, const char *column);

/* What pandas and R call the column of row numbers. */
bool csv_is_unnamed(const char *heading);

/* The fields of a set's labels, ready to append, by key. */
struct label_fields {
    const bsb_labelsets *sets;
    GStrv fields;
};

void label_fields_init(struct label_fields *labels, const bsb_labelsets *sets);
/* NULL for an unknown key. */
const char *label_fields_find(const struct label_fields *labels, int64_t key);
