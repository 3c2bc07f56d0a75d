#include "format/json.h"

#include "format/escape.h"
#include "format/number.h"

#include <math.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

cJSON *json_real(double value)
{
    char digits[NUMBER_BYTES];
    *real_print(digits, value) = '\0';
    return isfinite(value) ? cJSON_CreateRaw(digits) : cJSON_CreateNull();
}

cJSON *json_integer(int64_t value)
{
    char digits[NUMBER_BYTES];
    *integer_print(digits, value) = '\0';
    return cJSON_CreateRaw(digits);
}

cJSON *json_text(const char *text)
{
    return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

static void put_valid(GString *out, const char *text)
{
    for (const char *end; *text; text = end) {
        g_utf8_validate(text, -1, &end);
        g_string_append_len(out, text, end - text);
        size_t escaped = escape_put(out, end);
        if (*end && !escaped)
            g_string_append_unichar(out, REPLACEMENT_CHARACTER);
        end += *end ? MAX(escaped, 1) : 0;
    }
}

void json_print(GString *out, const cJSON *value)
{
    g_autofree char *text = cJSON_Print(value);
    put_valid(out, text);
    g_string_append_c(out, '\n');
}

void json_print_line(GString *out, const cJSON *value)
{
    g_autofree char *text = cJSON_PrintUnformatted(value);
    put_valid(out, text);
}

static size_t string_length(const char *quote)
{
    size_t length = 1;
    while (quote[length] && quote[length] != '"')
        length += quote[length] == '\\' && quote[length + 1] ? 2 : 1;
    return length + (quote[length] == '"');
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* If the array's last element, the marker, follows the comma or bracket at `text`: its end. */
static const char *skip_marker(const char *text)
{
    static const char marker[] = "\"__ndarray__\"";
    const char *next = skip_space(text + 1);
    if (strncmp(next, marker, sizeof marker - 1) != 0)
        return NULL;
    next += sizeof marker - 1;
    return *skip_space(next) == ']' ? next : NULL;
}

static size_t non_number_length(const char *text)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strncmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 0;
}

void json_put_strict(GString *out, const char *text)
{
    g_autoptr(GString) strict = g_string_new(NULL);
    while (*text) {
        const char *after = *text == ',' || *text == '[' ? skip_marker(text) : NULL;
        size_t length = non_number_length(text);
        if (after) {
            g_string_append(strict, *text == '[' ? "[" : "");
            text = after;
        } else if (length) {
            g_string_append(strict, "null");
            text += length;
        } else {
            length = *text == '"' ? string_length(text) : 1;
            g_string_append_len(strict, text, (gssize)length);
            text += length;
        }
    }
    put_valid(out, strict->str);
}

static bool is_surrogate_pair(const char *text)
{
    int32_t first = escape_code(text + 1);
    return first >= 0xd800 && first < 0xdc00 && text[ESCAPE_BYTES] == '\\' &&
           escape_code(text + ESCAPE_BYTES + 1) >= 0xdc00;
}

static cJSON *parse(const char *text)
{
    g_autoptr(GString) decoded = g_string_new(NULL);
    /* cJSON refuses a lone surrogate and ends a string at \u0000, but passes their bytes on. */
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, "\\");
        if (!length && is_surrogate_pair(at)) {
            length = (size_t)2 * ESCAPE_BYTES;
        } else if (!length && escape_code(at + 1) >= 0) {
            escape_put_bytes(decoded, escape_code(at + 1));
            at += ESCAPE_BYTES;
        } else if (!length) {
            length = strnlen(at, 2);
        }
        g_string_append_len(decoded, at, (gssize)length);
        at += length;
    }
    return cJSON_Parse(decoded->str);
}

cJSON *json_peek(const char *text)
{
    g_autoptr(GString) strict = g_string_new(NULL);
    json_put_strict(strict, text);
    return parse(strict->str);
}

/* A number passes through cJSON as a string that begins with this byte, which no text has. */
#define NUMBER_MARK '\xff'

static void unmark_numbers(cJSON *item)
{
    for (; item; item = item->next) {
        if (cJSON_IsString(item) && *item->valuestring == NUMBER_MARK) {
            memmove(item->valuestring, item->valuestring + 1, strlen(item->valuestring));
            item->type = cJSON_Raw;
        }
        unmark_numbers(item->child);
    }
}

cJSON *json_exact(const char *text)
{
    g_autoptr(GString) marked = g_string_new(NULL);
    for (size_t length; *text; text += length) {
        length = non_number_length(text);
        if (!length && (*text == '-' || g_ascii_isdigit(*text)))
            length = strspn(text, "0123456789+-.eE");
        if (length) {
            g_string_append_printf(marked, "\"%c%.*s\"", NUMBER_MARK, (int)length, text);
        } else {
            length = *text == '"' ? string_length(text) : 1;
            g_string_append_len(marked, text, (gssize)length);
        }
    }
    cJSON *value = parse(marked->str);
    unmark_numbers(value);
    return value;
}

cJSON *json_peek_exact(const char *text)
{
    g_autoptr(GString) strict = g_string_new(NULL);
    json_put_strict(strict, text);
    return json_exact(strict->str);
}

static bool numbers_equal(const char *a, const char *b)
{
    double values[2];
    return same(a, b) ||
           ((strpbrk(a, ".eE") || strpbrk(b, ".eE")) && real_parse(a, strlen(a), &values[0]) &&
            real_parse(b, strlen(b), &values[1]) && values[0] == values[1]);
}

bool json_equal(const cJSON *a, const cJSON *b)
{
    if (!a || !b || a->type != b->type)
        return a == b;
    if (a->valuestring)
        return (cJSON_IsRaw(a) ? numbers_equal : same)(a->valuestring, b->valuestring);
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
        if (g_strcmp0(a->string, b->string) != 0 || !json_equal(a, b))
            return false;
    return a == b;
}

GHashTable *json_members(const cJSON *object)
{
    GHashTable *members = g_hash_table_new(g_str_hash, g_str_equal);
    for (cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        g_hash_table_insert(members, item->string, item);
    return members;
}

bool json_shows_as(const cJSON *stored, const cJSON *shown)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) strict = g_string_new(NULL);
    json_print_line(text, stored);
    json_put_strict(strict, text->str);
    g_autoptr(cJSON) value = json_exact(strict->str);
    return json_equal(value, shown);
}

cJSON *json_own_meta(const char *text)
{
    static const char *const derived[] = {"name", "ldc", "mdc"};
    cJSON *meta = json_exact(text);
    for (size_t i = 0; i < G_N_ELEMENTS(derived); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(meta, derived[i]);
    return meta;
}
