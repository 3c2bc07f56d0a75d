#pragma once

#include "view/content.h"

#include <inttypes.h>

/* The key, among the view's memos, of a result that several rendered files share. All of those
 * have one version for one state of the network. */
static inline char *kept_key(const struct content *content, const char *kind, const char *name)
{
    return g_strdup_printf("%s %" PRIx64 " %s", kind, content->source.version, name);
}
