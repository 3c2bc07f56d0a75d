/* Editors save by moving a file away or removing it, and then making it again. What the old one had
 * besides its bytes waits here for a few seconds. */
#pragma once

#include "view/view.h"

/* Counted. */
struct inherited_metadata {
    char *meta;
    char *encoding; /* or NULL */
    bool active;
    int64_t left_at;
};

struct inherited_metadata *inherited_new(const char *meta, const char *encoding, bool active);
void inherited_unref(struct inherited_metadata *inherited);

typedef struct inherited_metadata InheritedMetadata;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InheritedMetadata, inherited_unref)

/* NULL says that there is nothing to inherit. */
void inherited_leave(struct view *view, const char *path, struct inherited_metadata *inherited);
/* NULL if there is none. */
struct inherited_metadata *inherited_find(struct view *view, const char *path);
