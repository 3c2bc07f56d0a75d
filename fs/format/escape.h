/* NUL and lone surrogates, which a Python string can hold and UTF-8 text cannot. The engine gives
 * them as C0 80 and as three bytes from ED A0 80 on. In our files they stand as in JSON: \u0000. */
#pragma once

#include "base/memory.h"

enum { ESCAPE_BYTES = 6 };

/* If the text starts with the bytes of such a character, appends its escape. Gives their number. */
size_t escape_put(GString *out, const char *text);
bool needs_escape(const char *text);

/* The character that the text names if it starts with u0000 or with ud800 to udfff, or else -1. */
int32_t escape_code(const char *text);
/* Appends the bytes of that character. */
void escape_put_bytes(GString *out, int32_t code);
