#include "format/escape.h"

#define NUL_BYTES "\xc0\x80"

static size_t escaped_length(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] == 0xed && (bytes[1] & 0xe0) == 0xa0 && (bytes[2] & 0xc0) == 0x80)
        return 3;
    return bytes[0] == 0xc0 && bytes[1] == 0x80 ? 2 : 0;
}

bool needs_escape(const char *text)
{
    return escaped_length(text);
}

size_t escape_put(GString *out, const char *text)
{
    size_t length = escaped_length(text);
    if (length)
        g_string_append_printf(out, "\\u%04x", g_utf8_get_char(text));
    return length;
}

int32_t escape_code(const char *text)
{
    int32_t code = 0;
    if (*text != 'u')
        return -1;
    for (int i = 1; i <= 4; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return -1;
        code = code * 16 + g_ascii_xdigit_value(text[i]);
    }
    return code == 0 || (code >= 0xd800 && code <= 0xdfff) ? code : -1;
}

void escape_put_bytes(GString *out, int32_t code)
{
    if (code)
        g_string_append_unichar(out, (gunichar)code);
    else
        g_string_append(out, NUL_BYTES);
}
