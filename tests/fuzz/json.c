/* What the engine accepts as JSON must still be JSON once it is made strict. */
#include "format/json.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(size ? bytes : "", size);
    g_autoptr(GString) strict = g_string_new(NULL);
    json_put_strict(strict, text);
    if (bsb_json_check(bytes, size) != BSB_OK)
        return 0;
    g_assert(strlen(text) == size && bsb_json_check(strict->str, strict->len) == BSB_OK);
    /* cJSON knows no NaN. It also refuses numbers of over 63 bytes. */
    g_autoptr(cJSON) value = json_peek(text);
    g_assert(value || size > 63);
    return 0;
}
