/* Writes to files/. Each is one write scope. `stored` may be NULL, or gets the new version. */
#pragma once

#include "edit/inherited.h"
#include "view/content.h"

struct save {
    int fd;
    uint64_t size;
    bool appends; /* the bytes from `tail` on go after whatever is stored by then */
    uint64_t tail;
    const struct content *base; /* if the bytes are a changed copy: what must still be stored */
    bool must_be_new;
    const struct inherited_metadata *inherited; /* for a file that is new, or NULL */
    bsb_file_attributes attributes;
};

/* The stored file that a node in files/ or sources/, or config.json, shows. */
bsb_file_info *stored_file_describe(struct scope *scope, const struct node *node);

/* Fails with EFBIG past the limit. */
bool stored_check_size(uint64_t size);

bool stored_save(struct view *view, const struct node *node, const struct save *save,
                 struct content **stored);
/* For these two, `*stored` is NULL if the bytes are no longer those of `known`, which may be NULL.
 */
bool stored_update(struct view *view, const struct node *node, bsb_file_attributes attributes,
                   const struct content *known, struct content **stored);
bool stored_rename(struct view *view, const struct node *from, const struct node *to, bool replace,
                   const struct content *known, struct content **stored);
bool stored_remove(struct view *view, const struct node *node);
