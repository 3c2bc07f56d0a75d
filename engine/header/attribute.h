/* Attributes that lie in their object's header. Only integers are decoded or encoded. */
#pragma once

#include "header/decode.h"

struct attribute_message {
    struct cursor name, type, space, values;
};

bool attribute_decode(struct cursor body, struct attribute_message *attribute);
bool attribute_has_name(const struct attribute_message *attribute, const char *name);
/* Its values, if they are int16 or int64 as `size` says; otherwise NULL. They are not aligned. */
const void *attribute_decode_integers(const struct attribute_message *attribute, size_t size,
                                      size_t *count);

/* One int64, or `rows` of three int16. */
struct integers {
    char name[24];
    int64_t one;
    uint64_t rows;
    const int16_t *triples; /* or NULL */
};

/* Stores the header with these attributes set; or changes nothing, and is false. */
bool attributes_update(struct file_space space, const struct header *header,
                       const struct integers *attributes, size_t count);
