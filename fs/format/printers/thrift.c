#include "format/printers/thrift.h"

void varint_put(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void put_field(struct thrift *thrift, unsigned field, enum thrift_type type)
{
    unsigned *last = &thrift->last_field[thrift->depth];
    if (!field)
        return;
    g_string_append_c(thrift->out, (char)((field - *last) << 4 | type));
    *last = field;
}

void thrift_integer(struct thrift *thrift, unsigned field, enum thrift_type type, uint64_t value)
{
    put_field(thrift, field, type);
    varint_put(thrift->out, value << 1); /* the lowest bit is the sign */
}

void thrift_true(struct thrift *thrift, unsigned field)
{
    put_field(thrift, field, THRIFT_TRUE);
}

void thrift_bytes(struct thrift *thrift, unsigned field, const char *bytes, size_t size)
{
    put_field(thrift, field, THRIFT_BINARY);
    varint_put(thrift->out, size);
    g_string_append_len(thrift->out, bytes, (gssize)size);
}

void thrift_text(struct thrift *thrift, unsigned field, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    thrift_bytes(thrift, field, valid, strlen(valid));
}

void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type items, uint64_t count)
{
    put_field(thrift, field, THRIFT_LIST);
    g_string_append_c(thrift->out, (char)(MIN(count, 15) << 4 | items));
    if (count >= 15)
        varint_put(thrift->out, count);
}

void thrift_begin(struct thrift *thrift, unsigned field)
{
    put_field(thrift, field, THRIFT_STRUCT);
    thrift->last_field[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
    g_string_append_c(thrift->out, '\0');
    thrift->depth--;
}
