/* A directory is a lookup by name, and a cursor over the names that it lists. It need not list all
 * that it has. A stored name that cannot be shown gets its alias here. */
#pragma once

#include "view/node.h"

/* Fails with ENOENT if there is none. */
struct node *directory_lookup(struct view *view, const struct node *directory, const char *name);

/* Follows links, but the last one only if asked to. Fails with ENOENT if there is none. */
struct node *node_resolve(struct view *view, const char *path, bool follow);

/* Over the names as they were when it was opened. */
struct cursor;
struct cursor *cursor_open(struct view *view, const struct node *directory);
void cursor_close(struct cursor *cursor);

typedef struct cursor Cursor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cursor, cursor_close)

/* NULL at the end. The entry lasts as long as the cursor. */
const struct entry *cursor_next(struct cursor *cursor);
bool cursor_has(const struct cursor *cursor, const char *name);
