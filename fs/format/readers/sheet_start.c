#include "format/readers/sheet_start.h"

#include "format/number.h"

enum { MAX_TITLE_LINES = 100, MAX_COLUMNS = 2000 };

/* Commas come last: beside another delimiter they are decimal marks. */
static const char delimiters[] = "\t;,";

/* How a line reads with one delimiter. */
struct reading {
    char delimiter;
    size_t fields, filled, headings, numbers;
    bool starts_with_number, starts_with_heading;
    size_t heading_field; /* of the last heading */
    bool has_number[MAX_COLUMNS];
};

void sheet_add_column(struct sheet *sheet, struct column_spec spec)
{
    struct column column = {g_strdup(spec.name),
                            spec.type,
                            spec.required,
                            spec.other_name,
                            .texts = g_ptr_array_new_with_free_func(g_free),
                            .text_indices = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_append_val(sheet->columns, column);
}

static bool is_other_name(const struct column *column, const char *heading)
{
    return column->other_name && heading_names(heading, column->other_name);
}

/* Among the fields of the header, once that has been read. */
static bool has_heading(const struct sheet *sheet, const char *name)
{
    for (size_t i = 0; sheet->header && i < sheet->record.starts->len; i++)
        if (same(csv_unguard(record_field(&sheet->record, i)), name))
            return true;
    return false;
}

/* By the exact name if there is one, so that a key may differ from another in case only. */
static int find_column(const struct sheet *sheet, const char *heading)
{
    const char *prefix = sheet->spec.layout->key_prefix;
    bool key = prefix && g_str_has_prefix(heading, prefix);
    const char *name = key ? heading + strlen(prefix) : heading;
    int loose = -1;
    for (size_t i = key ? sheet->own_columns : 0; i < sheet->columns->len; i++) {
        const struct column *column = column_at(sheet, i);
        bool own = i < sheet->own_columns;
        if (!own && same(column->name, name))
            return (int)i;
        if (own ? !heading_names(name, column->name) && !is_other_name(column, name)
                : g_ascii_strcasecmp(column->name, name) != 0)
            continue;
        if (own)
            return (int)i;
        if (i < sheet->own_columns + sheet->spec.keys.count && !column->given)
            loose = (int)i;
    }
    return loose;
}

/* A column can be skipped by any of its spellings, but one that the header has means only that. */
static bool skips(const struct sheet *sheet, const char *name, const char *heading)
{
    if (same(name, heading) || has_heading(sheet, name))
        return same(name, heading);
    int column = find_column(sheet, heading);
    return column >= 0 && column == find_column(sheet, name);
}

static bool is_skipped(const struct sheet *sheet, const char *heading)
{
    for (size_t i = 0; i < sheet->spec.skipped.count; i++)
        if (skips(sheet, sheet->spec.skipped.names[i], heading))
            return true;
    return false;
}

static struct reading read_with(const struct sheet *sheet, char delimiter, const char *line,
                                size_t length)
{
    struct reading reading = {.delimiter = delimiter};
    struct record record;
    record_init(&record, delimiter);
    if (record_feed(&record, line, length, '\n') && record.complete)
        reading.fields = record.starts->len;
    for (size_t i = 0; i < MIN(reading.fields, MAX_COLUMNS); i++) {
        const char *text = csv_unguard(record_field(&record, i));
        bool heading = find_column(sheet, text) >= 0 || (*text && is_skipped(sheet, text));
        char *field = g_strdelimit(record_field(&record, i), ",", '.');
        double value;
        bool number = real_parse(field, strlen(field), &value);
        reading.starts_with_number |= number && !reading.filled;
        reading.starts_with_heading |= heading && !reading.filled;
        reading.filled += *field != '\0';
        reading.numbers += number;
        reading.headings += heading;
        reading.heading_field = heading ? i : reading.heading_field;
        reading.has_number[i] = number;
    }
    record_clear(&record);
    return reading;
}

/* As in "pre, post, and optionally pre_branch, pre_point". */
static char *wanted_headings(const struct sheet *sheet)
{
    GString *names = g_string_new(NULL);
    for (int required = 1; required >= 0; required--) {
        const char *joint = names->len ? ", and optionally " : "";
        for (size_t i = 0; i < sheet->own_columns; i++) {
            if (column_at(sheet, i)->required != required)
                continue;
            g_string_append_printf(names, "%s%s", joint, column_at(sheet, i)->name);
            joint = ", ";
        }
    }
    return g_string_free(names, false);
}

/* For a heading that is not the column's name as we spell it. */
static bool check_one_meaning(const struct sheet *sheet, const char *heading, size_t target)
{
    const char *name = column_at(sheet, target)->name;
    /* R's read.csv gives that name to the column of row numbers. */
    if (same(heading, "X") && same(name, "x") && !has_heading(sheet, "Y"))
        return fail(EINVAL, "the column 'X' could be x, or the row numbers of R; call it x, or "
                            "leave it out, as bsbfs put --skip X does");
    for (size_t i = sheet->own_columns; i < sheet->own_columns + sheet->spec.keys.count; i++) {
        const char *key = column_at(sheet, i)->name;
        bool is_meant = target < sheet->own_columns
                            ? same(key, heading)
                            : !g_ascii_strcasecmp(key, heading) && !has_heading(sheet, key);
        if (i != target && is_meant)
            return fail(EINVAL, "the column '%.80s' could be %.80s or %s%.80s; use one of those",
                        heading, name, sheet->spec.layout->key_prefix, key);
    }
    return true;
}

static bool target_heading(struct sheet *sheet, const char *heading, size_t field, int *target)
{
    const char *prefix = sheet->spec.layout->key_prefix;
    *target = is_skipped(sheet, heading) ? SKIPPED : find_column(sheet, heading);
    if (*target == -1 && sheet->spec.skips_others)
        *target = SKIPPED;
    if (*target == SKIPPED)
        return true;
    if (csv_is_unnamed(heading)) {
        /* Each pass through pandas adds an index at the left. */
        bool index = field == 0 || g_array_index(sheet->targets, int, field - 1) == ROW_NAME;
        *target = index ? ROW_NAME : MUST_BE_EMPTY;
        return true;
    }
    if (*target < 0 && !prefix) {
        g_autofree char *wanted = wanted_headings(sheet);
        return fail(EINVAL, "the column '%.80s' is unknown: the headings are %s; " SKIP_ADVICE,
                    heading, wanted);
    }
    if (*target < 0) {
        *target = (int)sheet->columns->len;
        heading += g_str_has_prefix(heading, prefix) ? strlen(prefix) : 0;
        sheet_add_column(sheet, (struct column_spec){heading, .type = FIELD_REAL});
    }
    struct column *column = column_at(sheet, (size_t)*target);
    if (!same(heading, column->name) && !check_one_meaning(sheet, heading, (size_t)*target))
        return false;
    if (column->given && column->has_other_name != is_other_name(column, heading))
        return fail(EINVAL, "both %s and %s say which cell is meant; " SKIP_ADVICE, column->name,
                    column->other_name);
    if (column->given)
        return fail(EINVAL, "two columns are named '%.80s'", column->name);
    column->given = true;
    column->has_other_name = is_other_name(column, heading);
    return true;
}

static bool check_has_skipped(const struct sheet *sheet, const char *name)
{
    for (size_t i = 0; i < sheet->record.starts->len; i++)
        if (skips(sheet, name, csv_unguard(record_field(&sheet->record, i))))
            return true;
    return fail(EINVAL, "the header has no column '%.80s' to skip", name);
}

bool sheet_check_none_skipped(const struct sheet *sheet)
{
    return !sheet->spec.skipped.count ||
           fail(EINVAL, "there is no header, and so no column '%.80s' to skip",
                sheet->spec.skipped.names[0]);
}

static bool take_header(struct sheet *sheet, const char *line, size_t length)
{
    struct record *record = &sheet->record;
    sheet->header = g_strdup(line);
    record_feed(record, line, length, '\n');
    if (record->starts->len > MAX_COLUMNS)
        return fail(EINVAL, "a sheet has at most %d columns", MAX_COLUMNS);
    for (size_t i = 0; i < sheet->spec.skipped.count; i++)
        if (!check_has_skipped(sheet, sheet->spec.skipped.names[i]))
            return false;
    for (size_t i = 0; i < record->starts->len; i++) {
        int target;
        if (!target_heading(sheet, csv_unguard(record_field(record, i)), i, &target))
            return false;
        g_array_append_val(sheet->targets, target);
    }
    return true;
}

static bool take_own_order(struct sheet *sheet, size_t fields)
{
    if (sheet->titles)
        return sheet_fail_without_header(sheet);
    if (sheet->spec.needs_header)
        return fail(EINVAL, "a header is needed to replace the content; use >> to add rows");
    if (fields > sheet->columns->len)
        return fail(EINVAL, "%zu fields and no header, but the file has %u columns", fields,
                    sheet->columns->len);
    for (int i = 0; (size_t)i < fields; i++) {
        column_at(sheet, (size_t)i)->given = true;
        g_array_append_val(sheet->targets, i);
    }
    return sheet_check_none_skipped(sheet);
}

/* Whether most of its words are numbers or headings, and several. */
static bool is_parted_by_spaces(const struct sheet *sheet, const char *line)
{
    g_auto(GStrv) words = g_strsplit_set(line, " \"", MAX_COLUMNS);
    size_t count = 0;
    size_t fields = 0;
    for (char **word = words; *word; word++) {
        count += **word != '\0';
        fields += real_parse(*word, strlen(*word), &(double){0}) || find_column(sheet, *word) >= 0;
    }
    return fields > 1 && fields > count / 2;
}

bool sheet_title_may_be_header(const struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->own_columns; i++)
        if (column_at(sheet, i)->required)
            return false;
    for (const char *delimiter = delimiters; *delimiter; delimiter++)
        if (read_with(sheet, *delimiter, sheet->title, strlen(sheet->title)).headings)
            return true;
    return false;
}

bool sheet_fail_without_header(const struct sheet *sheet)
{
    if (is_parted_by_spaces(sheet, sheet->title))
        return fail(EINVAL, "'%.60s' has spaces between its fields; use commas, tabs or semicolons",
                    sheet->title);
    g_autofree char *wanted = wanted_headings(sheet);
    return fail(EINVAL, "there is the text '%.60s', but no header that names columns among %s",
                sheet->title, wanted);
}

static bool check_required(const struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->own_columns; i++) {
        const struct column *column = column_at(sheet, i);
        if (column->required && !column->given)
            return fail(EINVAL, "the column '%s' is missing%s", column->name,
                        sheet->header ? ""
                                      : "; without a header, columns go by the file's own order");
    }
    return true;
}

/* A line with one known heading, as id,score, may be a title as well. It was the header if the next
 * line has as many fields, and a number under that heading. Gives its delimiter then, or else 0. */
static char title_as_header(const struct sheet *sheet, const char *line, size_t length)
{
    for (const char *delimiter = delimiters; sheet->title && *delimiter; delimiter++) {
        struct reading above = read_with(sheet, *delimiter, sheet->title, strlen(sheet->title));
        struct reading below = read_with(sheet, *delimiter, line, length);
        if (*sheet->title != '#' && above.headings && above.fields == below.fields &&
            below.has_number[above.heading_field])
            return *delimiter;
    }
    return 0;
}

static void set_delimiter(struct sheet *sheet, char delimiter)
{
    sheet->delimiter = delimiter;
    sheet->record.delimiter = delimiter;
}

static bool start_with_header(struct sheet *sheet, char delimiter, const char *header)
{
    set_delimiter(sheet, delimiter);
    return take_header(sheet, header, strlen(header)) && check_required(sheet);
}

bool sheet_start(struct sheet *sheet, const char *line, size_t length, bool *is_row)
{
    struct reading header = {0};
    struct reading row = {0};
    /* numpy writes its header as a comment. */
    size_t comment = *line == '#' && !strchr(",;\t", line[1]) ? 1 : 0;
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        struct reading reading = read_with(sheet, *delimiter, line + comment, length - comment);
        if (reading.fields && !reading.filled)
            return true;
        if (reading.headings > header.headings)
            header = reading;
        if (!comment && !row.delimiter && reading.starts_with_number && reading.numbers > 1)
            row = reading;
    }
    if (!row.delimiter && (comment ? header.headings > 1 && header.starts_with_heading
                                   : header.headings > 1 || header.filled == 1))
        return start_with_header(sheet, header.delimiter, line + comment);
    char delimiter = title_as_header(sheet, line, length);
    *is_row = delimiter || row.delimiter;
    if (delimiter)
        return start_with_header(sheet, delimiter, sheet->title);
    if (row.delimiter) {
        set_delimiter(sheet, row.delimiter);
        return take_own_order(sheet, row.fields) && check_required(sheet);
    }
    g_free(sheet->title);
    sheet->title = g_strdup(line);
    return ++sheet->titles <= MAX_TITLE_LINES || sheet_fail_without_header(sheet);
}
