/* Editors save by moving a file away or removing it, and then making it again. What the old one had
 * besides its bytes waits here for a few seconds. */
#pragma once

#include "view/view.h"

/* Counted. */
struct legacy {
    char *meta;
    char *encoding; /* or NULL */
    bool active;
    int64_t left_at;
};

struct legacy *legacy_new(const char *meta, const char *encoding, bool active);
void legacy_unref(struct legacy *legacy);

typedef struct legacy Legacy;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Legacy, legacy_unref)

/* NULL says that there is nothing to inherit. */
void legacy_leave(struct view *view, const char *path, struct legacy *legacy);
/* NULL if there is none. */
struct legacy *legacy_find(struct view *view, const char *path);
