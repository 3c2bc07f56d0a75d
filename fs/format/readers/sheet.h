/* Reads CSV, as pandas, R and spreadsheets save it, into rows of numbers. docs/writing.md has the
 * rules. What could be read in two ways is refused. */
#pragma once

#include "format/readers/lines.h"
#include "format/readers/sheet_spec.h"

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
