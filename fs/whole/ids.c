#include "whole/ids.h"

#include "base/io.h"
#include "format/columns.h"
#include "format/number.h"
#include "format/readers/sheet.h"
#include "tree/cells.h"

#include <inttypes.h>
#include <math.h>

/* With the further names, the header of a cells.csv is known for one even if no row follows. */
static const struct layout id_columns = {.columns = (const struct column_spec[]){
                                             {"id", FIELD_INTEGER, .required = true},
                                             {"chunk", .type = FIELD_TEXT},
                                             {"labels", .type = FIELD_TEXT},
                                             {0},
                                         }};

/* The start of the input is kept until it has shown how all of it is to be read. */
struct reader {
    const struct part *part;
    struct part_type *type;
    GString *start;
    GPtrArray *names; /* the keys of cells.csv */
    struct sheet *sheet;
};

static bool drop_id(struct sheet *sheet, double *values, void *user)
{
    struct part_type *type = ((struct reader *)user)->type;
    double id = values[CELL_ID];
    if (isnan(id))
        return fail(EINVAL, "the id is missing");
    if (id < 0 || id >= (double)type->count)
        return fail(EINVAL, "the id is %.0f, but '%s' has %" PRIu64 " cells, from 0", id,
                    type->name, type->count);
    type->rows[(uint64_t)id] = DROPPED;
    return true;
}

/* Several ids on a line, or a row of another table, must not pass for a cell. */
static bool drop_row(struct sheet *sheet, double *values, void *user)
{
    const struct part_type *type = ((struct reader *)user)->type;
    bool is_whole = sheet_column(sheet, sheet_width(sheet) - 1)->given;
    if (is_whole && !drop_id(sheet, values, user))
        return false;
    if (is_whole &&
        values[CELL_CHUNK] == (double)layout_find(type->layout, (uint64_t)values[CELL_ID])->chunk)
        return true;
    return fail(EINVAL,
                "this is no row of the cells.csv of '%s'; give one id on each line, or a header "
                "with the column id",
                type->name);
}

static bool feed_sheet(struct sheet *sheet, const char *text, size_t length)
{
    return lines_feed(sheet_lines(sheet), text, length);
}

static bool begin_table(struct reader *reader)
{
    reader->sheet = sheet_new(
        &(struct sheet_spec){&id_columns, .take = drop_id, .user = reader, .skips_others = true});
    return feed_sheet(reader->sheet, reader->start->str, reader->start->len);
}

/* Where the first line is that is neither blank nor a comment, and how many come before it. */
static const char *skip_comments(const char *text, uint64_t *lines)
{
    text += mark_length(text);
    for (const char *end; (end = strchr(text, '\n')); text = end + 1, ++*lines)
        if (*text != '#' && text + strspn(text, " \t\r") != end)
            break;
    return text;
}

static bool begin(struct reader *reader)
{
    uint64_t skipped = 0;
    const char *first = skip_comments(reader->start->str, &skipped);
    g_autofree char *line = g_strstrip(g_strndup(first, strcspn(first, "\r\n")));
    double id;
    if (real_parse(line, strlen(line), &id)) {
        reader->sheet =
            sheet_new(&(struct sheet_spec){&id_columns, .take = drop_id, .user = reader});
        if (!feed_sheet(reader->sheet, "id\n", strlen("id\n")))
            return false;
        sheet_lines(reader->sheet)->number = skipped;
        return feed_sheet(reader->sheet, first,
                          reader->start->len - (size_t)(first - reader->start->str));
    }
    /* numpy writes its header as a comment. */
    if (!g_ascii_isdigit(*line) || skipped)
        return begin_table(reader);
    bsb_cells cells = {.type = reader->type->name};
    if (!cells_list_keys(reader->part->source, &cells, reader->names))
        return false;
    reader->sheet = sheet_new(&(struct sheet_spec){&cell_columns, names_of(reader->names),
                                                   .take = drop_row, .user = reader});
    return feed_sheet(reader->sheet, reader->start->str, reader->start->len);
}

static bool feed(const char *bytes, size_t size, void *user)
{
    struct reader *reader = user;
    if (reader->sheet)
        return feed_sheet(reader->sheet, bytes, size);
    g_string_append_len(reader->start, bytes, (gssize)size);
    return reader->start->len < MAX_LINE_BYTES || begin(reader);
}

bool part_drop_ids(struct part *part, struct part_type *type, int fd)
{
    g_autoptr(GString) start = g_string_new(NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct reader reader = {part, type, start, .names = names};
    bool ok = part_load(part, type) && io_drain(fd, IO_HERE, feed, &reader);
    ok = ok && (reader.sheet || begin(&reader));
    ok = ok && lines_finish(sheet_lines(reader.sheet)) && sheet_check_end(reader.sheet);
    if (reader.sheet)
        sheet_free(reader.sheet);
    return ok;
}
