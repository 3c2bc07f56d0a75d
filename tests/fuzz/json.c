/* What the engine accepts as JSON must still be JSON once it is made strict. */
#include "format/printers/json.h"
#include "format/readers/json.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(size ? bytes : "", size);
    g_autoptr(GString) strict = g_string_new(NULL);
    json_put_strict(strict, text);
    if (bsb_json_check(bytes, size) != BSB_OK)
        return 0;
    g_assert(strlen(text) == size && bsb_json_check(strict->str, strict->len) == BSB_OK);
    g_autoptr(cJSON) value = json_read(text);
    g_autoptr(cJSON) shown = json_read(strict->str);
    g_assert(value && json_shows_as(value, shown));
    return 0;
}
