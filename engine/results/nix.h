/* NIX, as neo writes it: objects with a section of properties, each of which is a list. All of this
 * runs in the child of results/arena.h, and what it gives lies in the arena. */
#pragma once

#include "results/array.h"

struct roster {
    size_t count;
    const bsb_target *targets;
};

struct nix {
    struct arena *arena;
    struct h5 h5;
    struct map *words;   /* each text is kept once */
    struct map *rosters; /* and each roster, by the hash of its text */
};

const char *nix_word(struct nix *nix, const char *text);

/* The group with an object's properties. Negative on failure. */
hid_t nix_properties(hid_t object);

/* A property that is absent is an empty list. `owner` gets the lists. */
bool nix_texts(struct nix *nix, void *owner, hid_t properties, const char *name, bsb_names *texts);
bool nix_numbers(struct nix *nix, void *owner, hid_t properties, const char *name, hid_t type,
                 void *pointer, size_t *count);

/* These leave the result as it is if the property is absent or empty. */
bool nix_text(struct nix *nix, hid_t properties, const char *name, const char **text);
bool nix_integer(struct nix *nix, hid_t properties, const char *name, int64_t *number);

/* The milliseconds in the unit of the object at `path`, which must be one of time. */
bool nix_time_unit(hid_t parent, const char *path, double *ms);
/* Whether it is within 30,000 years, so that no sum of times overflows. */
bool nix_is_time(double ms);
/* A property that is a time, and must be there. */
bool nix_time(struct nix *nix, hid_t properties, const char *name, double *ms);
