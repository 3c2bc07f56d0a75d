/* Text and tables in HTML. Whatever the text holds, it stays text. */
#pragma once

#include "base/memory.h"

/* As one line. It is also safe inside an attribute's quotes. */
void html_put_text(GString *out, const char *text);

/* Appends <tag>text</tag> and a newline. */
void html_put(GString *out, const char *tag, const char *text);

/* As put_aligned: fields row by row, of which the first row is the heading. */
void html_put_table(GString *out, GPtrArray *fields, size_t columns, size_t left);
