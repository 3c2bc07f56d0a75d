/* What the parts of the view share about the pieces of a content. */
#pragma once

#include "view/generator.h"

/* Rows that are loaded and printed together. */
struct segment {
    uint64_t end; /* in the text of its extent */
    uint64_t hash;
    _Atomic uint64_t generation; /* at which the rows last had that hash */
};

struct extent {
    GString *bytes; /* or else the rows */
    struct rows rows;
    /* Once the content is sized: */
    uint64_t start, size;
    struct segment *segments; /* of rows that are printed */
};

#define extents_of(content) ((struct extent *)(content)->source.extents->data)
#define extents_end(content) (extents_of(content) + (content)->source.extents->len)

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them */
#define extents_each(extent, content)                                                              \
    for (struct extent *extent = extents_of(content); (extent) != extents_end(content); (extent)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Rows count from the extent's first. */
bool extent_load(struct content *content, const struct extent *extent, uint64_t first, size_t count,
                 void *bytes);

size_t segment_rows(const struct extent *extent);
uint64_t segment_count(const struct extent *extent);
/* Room for the loaded rows of any segment, for g_free. It is not zeroed. */
void *segment_allocate(const struct extent *extent);
/* Sets a segment's hash, and its `end` to its length. */
bool segment_measure(struct content *content, struct extent *extent, uint64_t index, void *rows,
                     GString *scratch);

void content_keep(struct content *content);
/* Gives each extent its start, once all have a size. */
void content_lay_out(struct content *content);
/* Sizes what is not printed, and says whether anything is. */
bool content_check_extents(struct content *content, bool *prints);
