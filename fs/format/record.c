#include "format/sheet_internal.h"

static int is_space(unsigned char c)
{
    return c == ' ';
}

static void end_field(void *bytes, size_t size, void *user)
{
    struct record *record = user;
    g_array_append_val(record->starts, record->bytes->len);
    g_string_append_len(record->bytes, bytes, (gssize)size);
    g_string_append_c(record->bytes, '\0');
}

static void end_record(int ending, void *user)
{
    ((struct record *)user)->complete = true;
}

void record_init(struct record *record, char delimiter)
{
    *record = (struct record){.bytes = g_string_new(NULL),
                              .starts = g_array_new(false, false, sizeof(size_t)),
                              .complete = true};
    csv_init(&record->parser, CSV_STRICT);
    csv_set_delim(&record->parser, (unsigned char)delimiter);
    csv_set_space_func(&record->parser, is_space);
    csv_set_blk_size(&record->parser, 1 << 14);
}

void record_clear(struct record *record)
{
    csv_free(&record->parser);
    g_string_free(record->bytes, true);
    g_array_unref(record->starts);
}

bool record_feed(struct record *record, const char *line, size_t length, char ending)
{
    if (record->complete) {
        g_string_truncate(record->bytes, 0);
        g_array_set_size(record->starts, 0);
        record->complete = false;
    }
    return (csv_parse(&record->parser, line, length, end_field, end_record, record) == length &&
            csv_parse(&record->parser, &ending, 1, end_field, end_record, record) == 1) ||
           fail(EINVAL, "a quote is out of place");
}
