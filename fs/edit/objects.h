/* Making, renaming and removing whole sets and morphologies. Each is one write scope. */
#pragma once

#include "view/node.h"

/* What mkdir does. */
bool object_make(struct view *view, const struct node *node);
bool object_make_in(struct scope *scope, const struct node *node);
bool object_add_set(struct view *view, const char *tag, const char *pre, const char *post);

/* Also of a stored file, or a folder of them. */
bool object_remove(struct view *view, const struct node *node, bool only_if_empty);

bool object_can_be_renamed(const struct node *node);
/* Only a morphology can `replace` another. */
bool object_rename(struct view *view, const struct node *from, const struct node *to, bool replace);
