/* Morphologies, and `morphology_meta`, the index of their metadata. */
#pragma once

#include "base/json.h"
#include "scope/call.h"

#define MORPHOLOGY_INDEX "/morphology_meta"

/* It lives in memory until the commit. Entries that we do not set are written back as they were. */
struct morphology_index {
    bool stored;         /* the file has one */
    struct map *entries; /* struct json, by name */
};

struct morphology_index *morphology_index_get(struct call *call);
/* change_begin for the index. If the file has none, the morphologies that are there are entered. */
struct morphology_index *morphology_index_change(struct call *call);
/* A NULL `meta` removes the entry. */
bool morphology_index_set(struct morphology_index *index, const char *name, const char *meta);

/* The entry of a morphology that exists, or what it would be. */
char *morphology_meta(struct call *call, void *owner, const char *name);
/* `meta` with the name and the corners of the morphology. */
char *morphology_describe(void *owner, struct json meta, const char *name,
                          const bsb_morphology *morphology);
char *meta_with_name(void *owner, struct json meta, const char *name);

bsb_morphology *morphology_load(struct call *call, void *owner, const char *name);
/* A failure has the code `status`, and names `what`. */
bool morphology_check(const bsb_morphology *morphology, const char *what, bsb_status status);

static inline size_t morphology_width(const bsb_morphology *morphology)
{
    return BSB_POINT_PROPERTIES + morphology->properties.count;
}
