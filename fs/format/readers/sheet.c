#include "format/readers/sheet.h"

#include "format/number.h"
#include "format/readers/sheet_start.h"

#include <math.h>

static bool check_decimal_mark(struct sheet *sheet, char *field)
{
    char *mark = strpbrk(field, ",.");
    if (!mark)
        return true;
    if (*mark == ',' && sheet->delimiter != ';')
        return fail(EINVAL, "has a comma, which is a decimal mark only between semicolons");
    if (strpbrk(mark + 1, ",."))
        return fail(EINVAL, "is not a number; leave out thousands separators");
    if (sheet->decimal_mark && sheet->decimal_mark != *mark)
        return fail(EINVAL, "is ambiguous, as the file has both decimal commas and points");
    sheet->decimal_mark = *mark;
    const char *digits = field + (*field == '-');
    sheet->mark_is_sure |= *mark == ',' || sheet->delimiter != ';' || strlen(mark + 1) != 3 ||
                           mark == digits || mark - digits > 3 || *digits == '0';
    *mark = '.';
    return true;
}

static bool check_integer(const struct sheet *sheet, const char *field, double value)
{
    const char *point = strchr(field, '.');
    size_t decimals = point ? strspn(point + 1, "0123456789") : 0;
    if (!real_is_whole(value))
        return fail(EINVAL, "is not a whole number");
    if (sheet->delimiter == ';' && decimals == 3 && !point[4] && value != 0)
        return fail(EINVAL, "is ambiguous: the mark may separate thousands");
    /* A spreadsheet saves a long chunk id as it shows it: 2.81475E+14. */
    if (strpbrk(field, "eE") && fabs(value) >= 1e9 && log10(fabs(value)) >= (double)decimals + 1)
        return fail(EINVAL, "has lost digits; format the column as a whole number");
    return true;
}

/* A whole number that is written out, as the ids of other data sets are, is meant to the digit. */
static bool check_exact(const char *field, double value)
{
    if (fabs(value) < 0x1p53 || !isfinite(value))
        return true;
    const char *digits = field + strspn(field, "+-0");
    size_t length = strspn(digits, "0123456789");
    const char *rest = digits + length;
    if (rest[strspn(rest, ".0")])
        return true;
    g_autofree char *stored = g_strdup_printf("%.0f", fabs(value));
    return (strlen(stored) == length && strncmp(stored, digits, length) == 0) ||
           fail(EINVAL, "would be rounded, as BSB keeps 15 digits of a number; split it in two");
}

static bool parse_number(struct sheet *sheet, enum field_type type, char *field, double *value)
{
    if (!check_decimal_mark(sheet, field))
        return false;
    if (!real_parse(field, strlen(field), value))
        return fail(EINVAL, "is not a number");
    return check_exact(field, *value) &&
           (type == FIELD_REAL || isnan(*value) || check_integer(sheet, field, *value));
}

static double intern(struct column *column, const char *text)
{
    void *index;
    if (!g_hash_table_lookup_extended(column->text_indices, text, NULL, &index)) {
        char *copy = g_strdup(text);
        index = GUINT_TO_POINTER(column->texts->len);
        g_ptr_array_add(column->texts, copy);
        g_hash_table_insert(column->text_indices, copy, index);
    }
    return GPOINTER_TO_UINT(index);
}

/* record_feed does not tell. It has seen to it that quotes come in pairs, and only in quoted
 * fields. */
static bool is_quoted(const struct sheet *sheet, size_t index)
{
    const char *at = sheet->raw->str;
    for (bool inside = false; index; at++) {
        inside ^= *at == '"';
        index -= !inside && *at == sheet->delimiter;
    }
    return at[strspn(at, " ")] == '"';
}

static bool parse_field(struct sheet *sheet, size_t index, char *field)
{
    int target =
        index < sheet->targets->len ? g_array_index(sheet->targets, int, index) : MUST_BE_EMPTY;
    if (!*field || target == ROW_NAME || target == SKIPPED)
        return true;
    if (target == MUST_BE_EMPTY)
        return fail(EINVAL, "field %zu, '%.40s', is in no named column%s", index + 1, field,
                    sheet->delimiter == ',' ? "; decimal commas need semicolons between fields"
                                            : "");
    struct column *column = column_at(sheet, (size_t)target);
    /* R writes a missing value as NA, and the text as "NA". */
    if (same(field, "NA") && (column->type != FIELD_TEXT || !is_quoted(sheet, index)))
        return true;
    if (column->type == FIELD_TEXT)
        sheet->values[target] = intern(column, csv_unguard(field));
    else if (!parse_number(sheet, column->type, field, &sheet->values[target]))
        return fail(EINVAL, "'%.40s' in column '%.80s' %s%s", field, column->name,
                    failure_current()->message,
                    (size_t)target >= sheet->own_columns ? "; " SKIP_ADVICE : "");
    return true;
}

/* R's write.table names every row, in quotes, but gives that column no heading. */
static void allow_row_names(struct sheet *sheet)
{
    int target = ROW_NAME;
    if (sheet->rows == 0 && sheet->header && *sheet->header == '"' && *sheet->raw->str == '"' &&
        sheet->record.starts->len == sheet->targets->len + 1)
        g_array_prepend_val(sheet->targets, target);
}

static size_t named_fields(const struct sheet *sheet)
{
    size_t count = sheet->targets->len;
    const int *targets = (const int *)sheet->targets->data;
    while (count && (targets[count - 1] == ROW_NAME || targets[count - 1] == MUST_BE_EMPTY))
        count--;
    return count;
}

static bool take_record(struct sheet *sheet)
{
    const struct record *record = &sheet->record;
    size_t fields = record->starts->len;
    bool empty = record->bytes->len == fields;
    if (empty || (sheet->header && same(sheet->raw->str, sheet->header)))
        return true;
    allow_row_names(sheet);
    /* Empty fields at the end of a long row may be values that a decimal comma has pushed out. */
    if (fields < named_fields(sheet) || (sheet->delimiter == ',' && fields > sheet->targets->len))
        return fail(EINVAL, "%zu fields, but %s has %u%s", fields,
                    sheet->header ? "the header" : "the first row", sheet->targets->len,
                    fields > sheet->targets->len ? "; decimal commas need semicolons between fields"
                                                 : "");
    if (!sheet->values)
        sheet->values = g_new(double, sheet->columns->len);
    for (size_t i = 0; i < sheet->columns->len; i++)
        sheet->values[i] = NAN;
    for (size_t i = 0; i < fields; i++)
        if (!parse_field(sheet, i, record_field(record, i)))
            return false;
    sheet->rows++;
    return sheet->spec.take(sheet, sheet->values, sheet->spec.user);
}

static bool take_line(char *line, size_t length, void *user)
{
    struct sheet *sheet = user;
    if (sheet->record.complete) {
        length -= mark_length(line);
        line += mark_length(line);
        if (strspn(line, " ") == length)
            return true;
        g_string_truncate(sheet->raw, 0);
    }
    if (!sheet->delimiter) {
        bool is_row = false;
        if (!sheet_start(sheet, line, length, &is_row))
            return false;
        if (!is_row)
            return true;
    }
    g_string_append_len(sheet->raw, line, (gssize)length);
    if (!sheet->record.complete)
        g_string_append_c(sheet->raw, '\n');
    if (sheet->raw->len > MAX_LINE_BYTES)
        return fail(EINVAL, "a quote has been open for more than %d bytes", MAX_LINE_BYTES);
    return record_feed(&sheet->record, line, length, sheet->lines.ending) &&
           (!sheet->record.complete || take_record(sheet));
}

static void column_clear(void *item)
{
    struct column *column = item;
    g_free(column->name);
    g_ptr_array_unref(column->texts);
    g_hash_table_unref(column->text_indices);
}

struct sheet *sheet_new(const struct sheet_spec *spec)
{
    struct sheet *sheet = g_new(struct sheet, 1);
    *sheet = (struct sheet){.spec = *spec,
                            .lines = {take_line, .user = sheet},
                            .columns = g_array_new(false, false, sizeof(struct column)),
                            .targets = g_array_new(false, false, sizeof(int)),
                            .raw = g_string_new(NULL)};
    g_array_set_clear_func(sheet->columns, column_clear);
    record_init(&sheet->record, ',');
    for (; spec->layout->columns[sheet->own_columns].name; sheet->own_columns++)
        sheet_add_column(sheet, spec->layout->columns[sheet->own_columns]);
    for (size_t i = 0; i < spec->keys.count; i++)
        sheet_add_column(sheet, (struct column_spec){spec->keys.names[i], .type = FIELD_REAL});
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    lines_clear(&sheet->lines);
    record_clear(&sheet->record);
    g_array_unref(sheet->columns);
    g_array_unref(sheet->targets);
    g_string_free(sheet->raw, true);
    g_free(sheet->header);
    g_free(sheet->title);
    g_free(sheet->values);
    g_free(sheet);
}

struct lines *sheet_lines(struct sheet *sheet)
{
    return &sheet->lines;
}

bool sheet_is_in_quotes(const struct sheet *sheet)
{
    return !sheet->record.complete;
}

bool sheet_check_end(const struct sheet *sheet)
{
    bool ok = sheet->delimiter ? sheet->record.complete || fail(EINVAL, "a quote is never closed")
                               : !sheet->titles || sheet_fail_without_header(sheet);
    ok = ok && (sheet->header || sheet_check_none_skipped(sheet));
    if (ok && sheet->decimal_mark && !sheet->mark_is_sure)
        ok = fail(EINVAL, "every point may separate thousands, as in 1.234; use decimal commas, or "
                          "commas between fields");
    return ok || fail_at_line(sheet->lines.number);
}

bool sheet_check_no_title(const struct sheet *sheet)
{
    if (sheet->delimiter || !sheet->title || *sheet->title == '#' ||
        sheet_title_may_be_header(sheet))
        return true;
    return sheet_fail_without_header(sheet) || fail_at_line(sheet->lines.number);
}

bool sheet_has_begun(const struct sheet *sheet)
{
    return sheet->delimiter;
}

size_t sheet_width(const struct sheet *sheet)
{
    return sheet->columns->len;
}

const struct column *sheet_column(const struct sheet *sheet, size_t index)
{
    return column_at(sheet, index);
}
