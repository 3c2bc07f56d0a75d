/* What one descriptor writes to a generated file. Nobody else sees it before it is stored. */
#pragma once

#include "edit/import.h"
#include "mount/closing.h"
#include "mount/draft.h"

struct form {
    struct view *view;
    struct node *node;
    struct draft *draft;   /* NULL for a stream of rows to append */
    struct content *base;  /* of which the draft is a changed copy, or NULL; borrowed */
    bool appends;          /* every write goes to the end */
    struct import *import; /* has been fed the draft's first `fed` bytes */
    uint64_t fed;
    bool has_new_data;
    bool has_rest;          /* data that the last close had to leave */
    bool torn;              /* the writer was killed in the midst of that */
    struct failure refusal; /* once the text is refused, it stays so */
};

/* `base` is what the file holds now and must outlast the form, or NULL to start empty. */
struct form *form_new(struct view *view, struct node *node, struct content *base, int flags);
void form_free(struct form *form);

bool form_write(struct form *form, uint64_t offset, size_t size, const char *bytes);
bool form_truncate(struct form *form, uint64_t size);

static inline bool form_is_pending(const struct form *form)
{
    return form->has_new_data || form->has_rest;
}

bool form_commit(struct form *form, struct closing closing);
