/* Which cells of a network stay. A part starts with all of them, and each cut takes some away. */
#pragma once

#include "view/view.h"

enum { DROPPED = -1 };

struct part_type {
    const char *name;
    bsb_placement_layout *layout;
    uint64_t count;
    bool is_kept;
    /* By id: DROPPED, or else the cell's row in its chunk, once extract has given it one. */
    int32_t *rows;
};

struct part {
    struct scope *source;
    bsb_observer observer;
    bsb_names *names;
    struct part_type *types; /* in that order */
};

/* The scope must outlast it. `observer`'s progress can end the work. */
struct part *part_new(struct scope *source, bsb_observer observer);
void part_free(struct part *part);

typedef struct part Part;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Part, part_free)

/* Fails if there is none. */
struct part_type *part_find(const struct part *part, const char *type);
/* Gives a type its layout and rows, which it lacks until they are needed. */
bool part_load(const struct part *part, struct part_type *type);
bool part_progress(const struct part *part, const char *step, uint64_t done, uint64_t total);

/* The cuts. Each fails if the network has no such type, label or cell. */
bool part_keep_types(struct part *part, bsb_names types);
/* The lower corner, which is inside, and then the upper one. Entities stay. */
bool part_keep_box(struct part *part, const double box[6]);
bool part_drop_label(struct part *part, struct part_type *type, const char *label);
