/* Making, renaming and removing whole sets and morphologies. Each is one write scope. */
#pragma once

#include "view/node.h"

/* What mkdir does. */
bool object_make(struct view *view, const struct node *node);
/* With `only_if_known`, it makes no set for a type that a configuration lacks. */
bool object_make_in(struct scope *scope, const struct node *node, bool only_if_known);
bool object_add_set(struct view *view, const char *tag, const char *pre, const char *post);

/* The rows or bytes of whatever can be written or removed. Fails with ENOENT if it is not there. */
bool object_count(struct scope *scope, const struct node *node, uint64_t *count);
const char *object_unit(const struct node *node);

/* Also of a stored file, or a folder of them. */
bool object_remove(struct view *view, const struct node *node, bool only_if_empty);

bool object_can_be_renamed(const struct node *node);
/* Only a morphology can `replace` another. */
bool object_rename(struct view *view, const struct node *from, const struct node *to, bool replace);
