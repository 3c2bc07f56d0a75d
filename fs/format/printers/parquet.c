/* Bare numbers are the ids of fields in parquet.thrift. */
#include "format/printers/parquet.h"

#include "format/printers/thrift.h"

#include <math.h>

enum { GROUP_ROWS = 32 * PARQUET_PAGE_ROWS, MAX_GROUPS = 4096 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { PLAIN = 0, RLE = 3, RLE_DICTIONARY = 8 };
enum { REQUIRED = 0, OPTIONAL = 1, UNCOMPRESSED = 0, UTF8 = 0 };

static const unsigned physical_types[] = {
    [PARQUET_INTEGER] = 2, [PARQUET_REAL] = 5, [PARQUET_TEXT] = 6};

/* The binary field 20, and its length in three bytes however small that is. Parquet reserves 32767
 * for extensions, but fastparquet reads no id that is more than 15 after the one before. */
#define PADDING_FIELD "\xf8"
enum { PADDING_BYTES = sizeof PADDING_FIELD - 1 + 3 };

static uint64_t divide_up(uint64_t a, uint64_t b)
{
    return (a + b - 1) / b;
}

static void put_length(GString *out, size_t length)
{
    g_string_append_len(out, (char *)&(uint32_t){GUINT32_TO_LE((uint32_t)length)}, 4);
}

/* It leaves the outermost structure open. */
static void put_header(GString *out, unsigned kind, size_t bytes, size_t values, unsigned encoding)
{
    struct thrift thrift = {.out = out};
    thrift_integer(&thrift, 1, THRIFT_I32, kind);
    thrift_integer(&thrift, 2, THRIFT_I32, bytes);
    thrift_integer(&thrift, 3, THRIFT_I32, bytes);
    thrift_begin(&thrift, kind == DATA_PAGE ? 5 : 7);
    thrift_integer(&thrift, 1, THRIFT_I32, values);
    thrift_integer(&thrift, 2, THRIFT_I32, encoding);
    if (kind == DATA_PAGE) {
        thrift_integer(&thrift, 3, THRIFT_I32, RLE);
        thrift_integer(&thrift, 4, THRIFT_I32, RLE);
    }
    thrift_end(&thrift);
}

void parquet_set_words(struct parquet_column *column, bsb_names words)
{
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t i = 0; i < words.count; i++) {
        g_autofree char *valid = g_utf8_make_valid(words.names[i], -1);
        put_length(body, strlen(valid));
        g_string_append(body, valid);
    }
    column->words = words.count;
    column->all_null = !words.count;
    if (column->all_null)
        return;
    GString *page = column->dictionary = g_string_new(NULL);
    put_header(page, DICTIONARY_PAGE, body->len, words.count, PLAIN);
    g_string_append_len(g_string_append_c(page, '\0'), body->str, (gssize)body->len);
}

void parquet_column_clear(struct parquet_column *column)
{
    g_free(column->name);
    if (column->dictionary)
        g_string_free(column->dictionary, true);
}

uint64_t parquet_group_rows(uint64_t rows)
{
    return GROUP_ROWS * MAX(divide_up(rows, (uint64_t)GROUP_ROWS * MAX_GROUPS), 1);
}

/* ---- Pages ---- */

static size_t code_bytes(const struct parquet_column *column)
{
    return column->words <= 1 << 8 ? 1 : column->words <= 1 << 16 ? 2 : 4;
}

/* Levels and codes come in runs: of one value, or of bits packed in groups of eight values. */
static void put_run(GString *out, size_t values, bool packed)
{
    varint_put(out, packed ? divide_up(values, 8) << 1 | 1 : values << 1);
}

/* What stands before the values of a page with `present` of them. `has` has a bit for each row. */
static void put_prelude(GString *out, const struct parquet_column *column, size_t rows,
                        const char *has, size_t present)
{
    if (column->type == PARQUET_INTEGER)
        return;
    g_autoptr(GString) levels = g_string_new(NULL);
    put_run(levels, rows, !column->all_null);
    g_string_append_len(levels, has, column->all_null ? 1 : (gssize)divide_up(rows, 8));
    put_length(out, levels->len);
    g_string_append_len(out, levels->str, (gssize)levels->len);
    if (column->dictionary)
        g_string_append_c(out, (char)(8 * code_bytes(column)));
    if (column->dictionary && present)
        put_run(out, present, true);
}

static size_t value_bytes(const struct parquet_column *column, size_t present)
{
    return column->dictionary ? divide_up(present, 8) * 8 * code_bytes(column) : present * 8;
}

static bool is_padded(const struct parquet_column *column)
{
    return column->type != PARQUET_INTEGER && !column->all_null;
}

struct page_parts {
    GString *header, *prelude;
    size_t bytes; /* with the values, and with no padding in the field for it */
};

static struct page_parts parts_new(const struct parquet_column *column, size_t rows,
                                   const char *has, size_t present)
{
    struct page_parts parts = {g_string_new(NULL), g_string_new(NULL), 0};
    put_prelude(parts.prelude, column, rows, has, present);
    size_t body = parts.prelude->len + value_bytes(column, present);
    put_header(parts.header, DATA_PAGE, body, rows, column->dictionary ? RLE_DICTIONARY : PLAIN);
    parts.bytes = parts.header->len + (is_padded(column) ? PADDING_BYTES : 0) + 1 + body;
    return parts;
}

static void parts_clear(struct page_parts *parts)
{
    g_string_free(parts->header, true);
    g_string_free(parts->prelude, true);
}

size_t parquet_page_bytes(const struct parquet_column *column, size_t rows)
{
    static const char has[PARQUET_PAGE_ROWS / 8];
    struct page_parts parts = parts_new(column, rows, has, column->all_null ? 0 : rows);
    parts_clear(&parts);
    return parts.bytes;
}

/* Moves the values that are there to the front, and counts them. */
static size_t drop_nulls(const struct parquet_column *column, int64_t *values, size_t rows,
                         char *has)
{
    if (!is_padded(column))
        return column->all_null ? 0 : rows;
    size_t present = 0;
    for (size_t i = 0; i < rows; i++) {
        double real;
        memcpy(&real, &values[i], sizeof real);
        if (column->type == PARQUET_REAL ? isnan(real) : values[i] < 0)
            continue;
        has[i / 8] = (char)(has[i / 8] | 1 << i % 8);
        values[present++] = values[i];
    }
    return present;
}

void parquet_fill_page(const struct parquet_column *column, int64_t *values, size_t rows,
                       char *page)
{
    char has[PARQUET_PAGE_ROWS / 8] = {0};
    size_t present = drop_nulls(column, values, rows, has);
    struct page_parts parts = parts_new(column, rows, has, present);
    size_t padding = parquet_page_bytes(column, rows) - parts.bytes;
    char *at = mempcpy(page, parts.header->str, parts.header->len);
    if (is_padded(column)) {
        at = mempcpy(at, PADDING_FIELD, sizeof PADDING_FIELD - 1);
        *at++ = (char)(padding | 0x80);
        *at++ = (char)(padding >> 7 | 0x80);
        *at++ = (char)(padding >> 14);
    }
    /* The last of these zeros ends the header. */
    at = (char *)memset(at, 0, padding + 1) + padding + 1;
    at = mempcpy(at, parts.prelude->str, parts.prelude->len);
    parts_clear(&parts);
    for (size_t i = 0; i < present; i++)
        values[i] = GINT64_TO_LE(values[i]);
    if (!column->dictionary) {
        memcpy(at, values, value_bytes(column, present));
        return;
    }
    memset(at, 0, value_bytes(column, present));
    for (size_t i = 0, size = code_bytes(column); i < present; i++)
        memcpy(at + i * size, &values[i], size);
}

/* ---- The footer ---- */

static void put_schema_element(struct thrift *thrift, const struct parquet_column *column)
{
    thrift_begin(thrift, 0);
    thrift_integer(thrift, 1, THRIFT_I32, physical_types[column->type]);
    thrift_integer(thrift, 3, THRIFT_I32, column->type == PARQUET_INTEGER ? REQUIRED : OPTIONAL);
    thrift_text(thrift, 4, column->name);
    if (column->type == PARQUET_TEXT)
        thrift_integer(thrift, 6, THRIFT_I32, UTF8);
    thrift_end(thrift);
}

void parquet_fill_bounds(struct parquet_bounds bounds, char *bytes)
{
    /* Between the two lie the header and the length of the second field. */
    static const char between[] = {1 << 4 | THRIFT_BINARY, sizeof(int64_t)};
    bytes = mempcpy(bytes, &(int64_t){GINT64_TO_LE(bounds.max)}, sizeof(int64_t));
    bytes = mempcpy(bytes, between, sizeof between);
    memcpy(bytes, &(int64_t){GINT64_TO_LE(bounds.min)}, sizeof(int64_t));
}

/* A column whose NULLs would take a pass to count has none. */
static void put_statistics(struct thrift *thrift, GArray *gaps, const struct parquet_column *column,
                           uint64_t rows)
{
    static const char zeros[sizeof(int64_t)];
    if (is_padded(column))
        return;
    thrift_begin(thrift, 12);
    thrift_integer(thrift, 3, THRIFT_I64, column->all_null ? rows : 0);
    if (column->is_bounded) {
        thrift_bytes(thrift, 5, zeros, sizeof zeros);
        thrift_bytes(thrift, 6, zeros, sizeof zeros);
        g_array_append_vals(gaps, &(size_t){thrift->out->len - PARQUET_BOUNDS_BYTES}, 1);
        thrift_true(thrift, 7);
        thrift_true(thrift, 8);
    }
    thrift_end(thrift);
}

/* Without these, readers do not trust the bounds. */
static void put_column_orders(struct thrift *thrift, size_t count)
{
    thrift_list(thrift, 7, THRIFT_STRUCT, count);
    while (count--) {
        thrift_begin(thrift, 0);
        thrift_begin(thrift, 1);
        thrift_end(thrift);
        thrift_end(thrift);
    }
}

/* Returns where the column chunk ends. */
static uint64_t put_column_chunk(struct thrift *thrift, GArray *gaps,
                                 const struct parquet_column *column, uint64_t rows, uint64_t start)
{
    size_t dictionary = column->dictionary ? column->dictionary->len : 0;
    size_t rest = rows % PARQUET_PAGE_ROWS;
    uint64_t bytes = dictionary +
                     rows / PARQUET_PAGE_ROWS * parquet_page_bytes(column, PARQUET_PAGE_ROWS) +
                     (rest ? parquet_page_bytes(column, rest) : 0);
    thrift_begin(thrift, 0);
    thrift_integer(thrift, 2, THRIFT_I64, 0);
    thrift_begin(thrift, 3);
    thrift_integer(thrift, 1, THRIFT_I32, physical_types[column->type]);
    thrift_list(thrift, 2, THRIFT_I32, dictionary ? 3 : 2);
    thrift_integer(thrift, 0, THRIFT_I32, PLAIN);
    thrift_integer(thrift, 0, THRIFT_I32, RLE);
    if (dictionary)
        thrift_integer(thrift, 0, THRIFT_I32, RLE_DICTIONARY);
    thrift_list(thrift, 3, THRIFT_BINARY, 1);
    thrift_text(thrift, 0, column->name);
    thrift_integer(thrift, 4, THRIFT_I32, UNCOMPRESSED);
    thrift_integer(thrift, 5, THRIFT_I64, rows);
    thrift_integer(thrift, 6, THRIFT_I64, bytes);
    thrift_integer(thrift, 7, THRIFT_I64, bytes);
    thrift_integer(thrift, 9, THRIFT_I64, start + dictionary);
    if (dictionary)
        thrift_integer(thrift, 11, THRIFT_I64, start);
    put_statistics(thrift, gaps, column, rows);
    thrift_end(thrift);
    thrift_end(thrift);
    return start + bytes;
}

void parquet_put_footer(GString *out, GArray *gaps, const struct parquet_column *columns,
                        size_t count, uint64_t rows)
{
    size_t footer_start = out->len;
    uint64_t group_rows = parquet_group_rows(rows);
    struct thrift thrift = {.out = out};
    thrift_integer(&thrift, 1, THRIFT_I32, 1);
    thrift_list(&thrift, 2, THRIFT_STRUCT, count + 1);
    thrift_begin(&thrift, 0);
    thrift_text(&thrift, 4, "schema");
    thrift_integer(&thrift, 5, THRIFT_I32, count);
    thrift_end(&thrift);
    for (size_t i = 0; i < count; i++)
        put_schema_element(&thrift, &columns[i]);
    thrift_integer(&thrift, 3, THRIFT_I64, rows);
    thrift_list(&thrift, 4, THRIFT_STRUCT, divide_up(rows, group_rows));
    for (uint64_t first = 0, at = strlen(PARQUET_MAGIC); first < rows; first += group_rows) {
        uint64_t start = at;
        uint64_t own_rows = MIN(group_rows, rows - first);
        thrift_begin(&thrift, 0);
        thrift_list(&thrift, 1, THRIFT_STRUCT, count);
        for (size_t i = 0; i < count; i++)
            at = put_column_chunk(&thrift, gaps, &columns[i], own_rows, at);
        thrift_integer(&thrift, 2, THRIFT_I64, at - start);
        thrift_integer(&thrift, 3, THRIFT_I64, own_rows);
        thrift_end(&thrift);
    }
    thrift_text(&thrift, 6, "bsbfs version " BSB_VERSION);
    put_column_orders(&thrift, count);
    thrift_end(&thrift);
    put_length(out, out->len - footer_start);
    g_string_append(out, PARQUET_MAGIC);
}
