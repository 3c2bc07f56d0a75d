/* The header of a group whose few links and attributes all lie in it. */
#pragma once

#include "header/attribute.h"
#include "header/encode.h"

enum { MAX_LINKS = 8 };

struct link {
    struct cursor name;
    uint64_t address;
};

/* It points into the header. */
struct group_header {
    size_t link_count, attribute_count;
    struct link links[MAX_LINKS];
    struct attribute_message attributes[MAX_MESSAGES];
};

bool group_header_decode(const struct header *header, struct group_header *group);
/* NO_ADDRESS and NULL if there is none. */
uint64_t group_header_link(const struct group_header *group, const char *name);
const struct attribute_message *group_header_attribute(const struct group_header *group,
                                                       const char *name);

/* For one with these links and no attributes yet. Gives the header's address. */
uint64_t group_header_encode(struct encoder *encoder, const struct link *links, size_t count,
                             unsigned attribute_limit);
