#include "base/character.h"

/* By the number of bytes: the bits that start the first, and the lowest code that needs them all.
 */
static const struct {
    uint8_t lead;
    uint32_t least;
} encodings[] = {[2] = {0xc0, 0x80}, [3] = {0xe0, 0x800}, [4] = {0xf0, 0x10000}};

enum { MAX_CODE = 0x10ffff };

static size_t size_of(uint32_t code)
{
    size_t size = CHARACTER_BYTES;
    while (size > 1 && code < encodings[size].least)
        size--;
    return code ? size : 2;
}

size_t character_read(const char *text, uint32_t *code)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t size = CHARACTER_BYTES;
    while (size > 1 && *bytes < encodings[size].lead)
        size--;
    *code = (uint32_t)(*bytes - encodings[size].lead);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    return *code <= MAX_CODE && size_of(*code) == size ? size : 0;
}

size_t character_write(uint32_t code, char bytes[CHARACTER_BYTES])
{
    size_t size = size_of(code);
    for (size_t i = size; --i; code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    *bytes = (char)(encodings[size].lead | code);
    return size;
}
