#include "format/json_value.h"

#include "format/number.h"

#include <math.h>

double json_number(const cJSON *value)
{
    double number;
    return cJSON_IsRaw(value) && real_parse(value->valuestring, strlen(value->valuestring), &number)
               ? number
               : NAN;
}

static bool numbers_equal(const char *a, const char *b)
{
    double values[2];
    return same(a, b) ||
           ((strpbrk(a, ".eE") || strpbrk(b, ".eE")) && real_parse(a, strlen(a), &values[0]) &&
            real_parse(b, strlen(b), &values[1]) && values[0] == values[1]);
}

static bool is_array_mark(const cJSON *item)
{
    return cJSON_IsString(item) && !item->string && !item->next &&
           same(item->valuestring, JSON_ARRAY_MARK);
}

static bool is_equal(const cJSON *a, const cJSON *b, bool made_strict)
{
    if (made_strict && cJSON_IsRaw(a) && strpbrk(a->valuestring, "NI"))
        return cJSON_IsNull(b);
    if (!a || !b || a->type != b->type)
        return a == b;
    if (a->valuestring)
        return (cJSON_IsRaw(a) ? numbers_equal : same)(a->valuestring, b->valuestring);
    for (a = a->child, b = b->child; a; a = a->next, b = b->next) {
        if (made_strict && is_array_mark(a))
            break;
        if (!b || g_strcmp0(a->string, b->string) != 0 || !is_equal(a, b, made_strict))
            return false;
    }
    return !b;
}

bool json_equal(const cJSON *a, const cJSON *b)
{
    return is_equal(a, b, false);
}

bool json_shows_as(const cJSON *stored, const cJSON *shown)
{
    return is_equal(stored, shown, true);
}

GHashTable *json_members(const cJSON *object)
{
    GHashTable *members = g_hash_table_new(g_str_hash, g_str_equal);
    for (cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        g_hash_table_insert(members, item->string, item);
    return members;
}
