/* The characters of a Python string in a C string. They are UTF-8, with two additions for what JSON
 * can hold and UTF-8 text cannot: NUL is C0 80, and a lone surrogate has the three bytes that
 * UTF-8's pattern gives its number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CHARACTER_BYTES = 4 };

static inline bool is_surrogate(uint32_t code)
{
    return code >= 0xd800 && code <= 0xdfff;
}

/* Both give the number of bytes. That is 0 at the end of the text, or if they are no character. */
size_t character_read(const char *text, uint32_t *code);
size_t character_write(uint32_t code, char bytes[CHARACTER_BYTES]);
