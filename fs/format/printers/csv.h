/* How values stand in the CSV that we write. */
#pragma once

#include "format/columns.h"
#include "format/labels.h"
#include "format/number.h"

/* Each appends one field, and then the character `after`. */
void csv_put_text(GString *out, const char *stored, char after);
void csv_put_real(GString *out, double value, char after);
void csv_put_decimal(GString *out, double value, char after);
/* A decimal, or nothing for NaN. */
void csv_put_figure(GString *out, double value, char after);
void csv_put_integer(GString *out, int64_t value, char after);

/* Appends the header line, with a column for each of the user's keys. */
void columns_put_header(GString *out, const struct layout *layout, bsb_names keys);

/* Text as a field, to append many times. */
char *csv_field(const char *text);

/* The fields of a set's labels, ready to append, by key. */
struct label_fields {
    const bsb_labelsets *sets;
    GStrv fields;
};

void label_fields_init(struct label_fields *labels, const bsb_labelsets *sets);
/* NULL for an unknown key. */
const char *label_fields_find(const struct label_fields *labels, int64_t key);
