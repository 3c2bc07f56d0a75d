#include "base/json.h"

#include "base/character.h"
#include "base/error.h"
#include "base/names.h"
#include "base/util.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A skip function moves `*at` past what it accepts, or leaves it at the fault. */

static const char *after_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

static bool skip_char(const char **at, char expected)
{
    *at = after_space(*at);
    if (**at != expected)
        return false;
    ++*at;
    return true;
}

static bool skip_digits(const char **at)
{
    const char *start = *at;
    while (**at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

static bool skip_number(const char **at)
{
    *at += **at == '-';
    if (**at == '0')
        ++*at;
    else if (!skip_digits(at))
        return false;
    if (**at == '.') {
        ++*at;
        if (!skip_digits(at))
            return false;
    }
    if (**at != 'e' && **at != 'E')
        return true;
    ++*at;
    *at += **at == '+' || **at == '-';
    return skip_digits(at);
}

static bool skip_escape(const char **at)
{
    ++*at;
    if (**at == '\0' || !strchr("\"\\/bfnrtu", **at))
        return false;
    for (int digits = **at == 'u' ? 4 : 0; digits; digits--)
        if (!isxdigit((unsigned char)*++*at))
            return false;
    return true;
}

static bool skip_string(const char **at)
{
    if (!skip_char(at, '"'))
        return false;
    for (const char *c = *at;; c = *at + 1) {
        while ((unsigned char)*c >= ' ' && *c != '"' && *c != '\\')
            c++;
        *at = c + (*c == '"');
        if (*c != '\\' || !skip_escape(at))
            return *c == '"';
    }
}

static _Thread_local bool too_deep;

static bool skip_value(const char **at, int depth);

static bool skip_container(const char **at, int depth)
{
    bool object = *(*at)++ == '{';
    char close = object ? '}' : ']';
    if (skip_char(at, close))
        return true;
    do {
        if (object && !(skip_string(at) && skip_char(at, ':')))
            return false;
        if (!skip_value(at, depth + 1))
            return false;
    } while (skip_char(at, ','));
    return skip_char(at, close);
}

static bool skip_value(const char **at, int depth)
{
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    *at = after_space(*at);
    if (**at == '{' || **at == '[') {
        too_deep = depth >= JSON_MAX_DEPTH;
        return !too_deep && skip_container(at, depth);
    }
    if (**at == '"')
        return skip_string(at);
    for (size_t i = 0; !isdigit((unsigned char)**at) && i < COUNT_OF(words); i++) {
        if (**at == *words[i] && strncmp(*at, words[i], strlen(words[i])) == 0) {
            *at += strlen(words[i]);
            return true;
        }
    }
    return skip_number(at);
}

struct place {
    size_t line, column; /* from 1, and in characters, as an editor shows them */
};

static struct place place_of(const char *text, const char *at)
{
    struct place place = {1, 1};
    for (; text < at; text++) {
        if (*text == '\n')
            place = (struct place){place.line + 1, 1};
        else
            place.column += (*text & 0xc0) != 0x80;
    }
    return place;
}

bool json_parse(const char *text, const char *what, bsb_status status, struct json *value)
{
    value->start = value->end = after_space(text);
    too_deep = false;
    bool whole = skip_value(&value->end, 0);
    const char *at = after_space(value->end);
    if (whole && *at == '\0')
        return true;
    struct place place = place_of(text, whole ? at : value->end);
    if (*at == '\0')
        return fail(status, "%s is not JSON: it ends too early, at line %zu", what, place.line);
    if (too_deep)
        return fail(status == BSB_EINVAL ? BSB_ELIMIT : status,
                    "%s is nested more than %d deep, at line %zu", what, JSON_MAX_DEPTH,
                    place.line);
    return fail(status, "%s is not JSON: unexpected text at line %zu, column %zu", what, place.line,
                place.column);
}

bool json_parse_object(const char *text, const char *what, bsb_status status, struct json *value)
{
    return json_parse(text, what, status, value) &&
           (json_is(*value, '{') || fail(status, "%s is not a JSON object", what));
}

bool json_check(const char *bytes, size_t length, const char *what)
{
    POOL_AUTO char *text = pool_span(NULL, bytes, length);
    if (!text)
        return false;
    const char *end = utf8_end(text);
    if (end < text + length) {
        struct place place = place_of(text, end);
        return fail(BSB_EINVAL, "%s is not JSON: line %zu, column %zu is not UTF-8 text", what,
                    place.line, place.column);
    }
    return json_parse(text, what, BSB_EINVAL, &(struct json){0});
}

bsb_status bsb_json_check(const char *text, size_t length)
{
    return error_report(given(text, "the text") && json_check(text, length, "the text"), NULL);
}

struct json json_of(const char *text)
{
    return (struct json){text, text ? text + strlen(text) : NULL};
}

static struct json take_value(const char **at)
{
    struct json value = {.start = after_space(*at)};
    skip_value(at, 0);
    value.end = *at;
    return value;
}

bool json_next(struct json container, struct json_item *item)
{
    if (!json_is(container, '{') && !json_is(container, '['))
        return false;
    const char *at = item->value.start ? item->value.end : container.start + 1;
    if (skip_char(&at, '}') || skip_char(&at, ']'))
        return false;
    skip_char(&at, ',');
    if (json_is(container, '{')) {
        item->key = take_value(&at);
        skip_char(&at, ':');
    }
    item->value = take_value(&at);
    return true;
}

static const char escaped[] = "\"\\\b\f\n\r\t/";
static const char escape_letters[] = "\"\\bfnrt/";

static uint32_t hex_unit(const char *digits)
{
    char copy[5] = {0};
    return (uint32_t)strtoul(memcpy(copy, digits, 4), NULL, 16);
}

/* Moves past one escape or one byte of a well-formed string, and gives the bytes that it means. */
static size_t take_bytes(const char **at, char bytes[CHARACTER_BYTES])
{
    const char *start = *at;
    if (*start != '\\' || start[1] != 'u') {
        *bytes = *(*start == '\\' ? escaped + (strchr(escape_letters, start[1]) - escape_letters)
                                  : start);
        *at += *start == '\\' ? 2 : 1;
        return 1;
    }
    uint32_t code = hex_unit(start + 2);
    *at += 6;
    if (code >> 10 == 0xd800 >> 10 && strncmp(*at, "\\u", 2) == 0 &&
        hex_unit(*at + 2) >> 10 == 0xdc00 >> 10) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (hex_unit(*at + 2) & 0x3ff);
        *at += 6;
    }
    return character_write(code, bytes);
}

static bool key_is(struct json key, const char *name)
{
    if (!key.start)
        return false;
    for (const char *at = key.start + 1; at < key.end - 1; name++) {
        char bytes[CHARACTER_BYTES];
        if (take_bytes(&at, bytes) != 1 || *bytes != *name)
            return false;
    }
    return !*name;
}

struct json json_member(struct json object, const char *name)
{
    struct json found = {0};
    for (struct json_item item = {0}; json_next(object, &item);)
        if (key_is(item.key, name))
            found = item.value;
    return found;
}

bool json_integer(struct json value, int64_t *number)
{
    bool negative = json_is(value, '-');
    if (!value.start || json_length(value) <= negative)
        return false;
    int64_t sum = 0;
    for (const char *c = value.start + negative; c < value.end; c++)
        if (*c < '0' || *c > '9' || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *c - '0', &sum))
            return false;
    *number = negative ? -sum : sum;
    return true;
}

bool json_key_integer(struct json key, int64_t *number)
{
    return key.start && json_integer((struct json){key.start + 1, key.end - 1}, number);
}

bool json_truth(struct json value)
{
    if (!value.start || json_is(value, 'f') || json_is(value, 'n'))
        return false;
    if (json_is(value, '{') || json_is(value, '['))
        return json_next(value, &(struct json_item){0});
    if (json_is(value, '"'))
        return json_length(value) > 2;
    const char *rest = value.start + strspn(value.start, "-0.");
    return rest < value.end && *rest != 'e' && *rest != 'E';
}

char *json_string(void *owner, struct json value)
{
    if (!json_is(value, '"')) {
        error_set(BSB_ECORRUPT, "%.*s is not JSON text", json_length(value), value.start);
        return NULL;
    }
    /* No character is longer than its escape. */
    char *string = pool_array(owner, (size_t)json_length(value), 1);
    char *end = string;
    for (const char *at = value.start + 1; string && at < value.end - 1;)
        end += take_bytes(&at, end);
    return string;
}

void json_append_string(struct text *text, const char *string)
{
    text_append(text, "\"", 1);
    for (size_t size; *string; string += max_u64(size, 1)) {
        uint32_t code = 0;
        size = character_read(string, &code);
        const char *special = *string == '/' ? NULL : strchr(escaped, *string);
        if (!size)
            text_append(text, "?", 1);
        else if (special)
            text_append(text, (char[]){'\\', escape_letters[special - escaped]}, 2);
        else if (code < ' ' || is_surrogate(code))
            text_format(text, "\\u%04x", code);
        else
            text_append(text, string, size);
    }
    text_append(text, "\"", 1);
}

void json_append_double(struct text *text, double number)
{
    if (!isfinite(number)) {
        text_format(text, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
        return;
    }
    /* printf obeys the program's locale. */
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t previous = uselocale(c_locale);
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    uselocale(previous);
    freelocale(c_locale);
    text_format(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

char *json_with(void *owner, struct json object, const char *name, const char *value)
{
    struct text text = {.owner = owner};
    text_append(&text, "{", 1);
    for (struct json_item item = {0}; json_next(object, &item);) {
        bool named = key_is(item.key, name);
        if (named && !value)
            continue;
        struct json kept = named ? json_of(value) : item.value;
        text_append(&text, ", ", text.length > 1 ? 2 : 0);
        text_append(&text, item.key.start, (size_t)json_length(item.key));
        text_append(&text, ": ", 2);
        text_append(&text, kept.start, (size_t)json_length(kept));
        value = named ? NULL : value;
    }
    if (value)
        text_format(&text, "%s\"%s\": %s", text.length > 1 ? ", " : "", name, value);
    text_append(&text, "}", 1);
    return text_finish(&text);
}
