/* The names in a directory. A stored name that cannot be shown gets its alias here. */
#pragma once

#include "view/node.h"

struct entry {
    const struct row *row;
    char *name;
    char *stored;
    bool is_alias;
};

/* Immutable once it is returned, and counted. */
struct listing {
    uint64_t generation;
    GPtrArray *entries;
    GHashTable *by_name;
};

struct listing *listing_get(struct view *view, const struct node *directory);
void listing_unref(struct listing *listing);

typedef struct listing Listing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_unref)

const struct entry *listing_find(const struct listing *listing, const char *name);
struct node *node_of_entry(const struct node *directory, const struct entry *entry);

/* For a list_fn, which can return what the last two do: true. The row's suffix is added. */
void listing_add(struct listing *listing, const struct row *row, const char *stored,
                 const char *name);
bool listing_add_names(struct listing *listing, const struct row *row, const bsb_names *names);
bool listing_add_chunks(struct listing *listing, const struct row *row, const bsb_chunks *chunks);

/* The path that shows these stored names, one below the other, under `start`. The list ends in
 * NULL. They need not exist. */
char *listing_path_of(struct view *view, const char *start, const char *const *stored);

static inline bool name_may_be_alias(const char *name)
{
    return strchr(name, '%');
}
