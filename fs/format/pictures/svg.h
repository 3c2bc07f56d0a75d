/* Text, colours and marks in SVG. */
#pragma once

#include "base/memory.h"

/* Okabe and Ito's palette, which readers with any kind of colour blindness can tell apart, without
 * its yellow. */
enum { GREY = 7, COLOURS };
extern const char *const colours[COLOURS];

enum shape { SHAPE_DISC, SHAPE_CROSS, SHAPE_PLUS, SHAPE_SQUARE, SHAPES };

static inline bool shape_is_solid(enum shape shape)
{
    return shape == SHAPE_DISC || shape == SHAPE_SQUARE;
}

struct mark {
    const char *colour;
    enum shape shape;
};

/* Each colour in each shape, and then grey for all the rest. */
enum { LAST_MARK = GREY * SHAPES };
struct mark mark_of(size_t index);

/* Many marks in one path. `size` is in pixels. */
void marks_begin(GString *out, struct mark mark, double size);
void marks_add(GString *out, struct mark mark, double size, double x, double y);
void marks_end(GString *out);
/* One, for a legend. */
void mark_put(GString *out, struct mark mark, double x, double y);

/* These take valid UTF-8. Widths are estimates on the wide side, as the reader picks the font. */
double svg_text_width(const char *text, double size);
/* How many bytes make a line of at most this width: a character at least. */
size_t svg_text_fit(const char *text, double size, double width);
/* Appends the text and the closing tag. */
void svg_end_text(GString *out, const char *text);
