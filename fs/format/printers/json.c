#include "format/printers/json.h"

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
    static const char marker[] = "\"" JSON_ARRAY_MARK "\"";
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
