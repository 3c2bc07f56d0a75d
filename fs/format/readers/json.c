/* cJSON's own parser knows no NaN, rounds numbers, and refuses or cuts some of Python's strings. So
 * the engine's says whether the text is JSON, and here it is only taken apart. */
#include "format/readers/json.h"

#include "format/escape.h"
#include "format/readers/lines.h"

#define BETWEEN_VALUES " \t\r\n,:"

static gunichar take_code(const char **at)
{
    gunichar code = 0;
    for (int i = 2; i < ESCAPE_BYTES; i++)
        code = code * 16 + (gunichar)g_ascii_xdigit_value((*at)[i]);
    *at += ESCAPE_BYTES;
    return code;
}

static char *take_string(const char **at)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    GString *text = g_string_new(NULL);
    for (++*at; **at != '"';) {
        if (**at != '\\') {
            g_string_append_c(text, *(*at)++);
        } else if ((*at)[1] != 'u') {
            g_string_append_c(text, meanings[strchr(letters, (*at)[1]) - letters]);
            *at += 2;
        } else {
            gunichar code = take_code(at);
            if (code >> 10 == 0xd800 >> 10 && **at == '\\' && escape_code(*at + 1) >= 0xdc00)
                code = 0x10000 + ((code & 0x3ff) << 10) + (take_code(at) & 0x3ff);
            escape_put_bytes(text, (int32_t)code);
        }
    }
    ++*at;
    return g_string_free(text, false);
}

static cJSON *take_value(const char **at)
{
    *at += strspn(*at, BETWEEN_VALUES);
    char first = **at;
    if (first != '{' && first != '[') {
        size_t length = first == '"' ? 0 : strcspn(*at, BETWEEN_VALUES "]}");
        g_autofree char *text = length ? g_strndup(*at, length) : take_string(at);
        *at += length;
        return first == '"'                   ? cJSON_CreateString(text)
               : first == 'n'                 ? cJSON_CreateNull()
               : first == 't' || first == 'f' ? cJSON_CreateBool(first == 't')
                                              : cJSON_CreateRaw(text);
    }
    cJSON *container = first == '{' ? cJSON_CreateObject() : cJSON_CreateArray();
    for (++*at; !strchr("]}", *(*at += strspn(*at, BETWEEN_VALUES)));) {
        g_autofree char *key = first == '{' ? take_string(at) : NULL;
        if (key)
            cJSON_AddItemToObject(container, key, take_value(at));
        else
            cJSON_AddItemToArray(container, take_value(at));
    }
    ++*at;
    return container;
}

cJSON *json_read(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text + mark_length(text), -1);
    return bsb_json_check(valid, strlen(valid)) == BSB_OK ? take_value(&(const char *){valid})
                                                          : NULL;
}

cJSON *json_own_meta(const char *text)
{
    static const char *const derived[] = {"name", "ldc", "mdc"};
    cJSON *meta = json_read(text);
    for (size_t i = 0; i < G_N_ELEMENTS(derived); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(meta, derived[i]);
    return meta;
}
