/* What many reads need and takes long to work out. It lies in the view's bounded cache, and holds
 * for one state of the network. A question about a run must name its identity. */
#pragma once

#include "view/view.h"

/* Counted, and immutable once it is made. */
struct memo {
    void *value;
    GDestroyNotify free_value; /* g_free, unless this is changed */
    size_t bytes;
};

/* Sets `value` and `bytes`. It must not call memo_get. */
typedef bool memo_fn(struct scope *scope, const void *question, struct memo *memo);

/* The text must tell this question from all others. Threads that ask the same wait for one. */
struct memo *memo_get(struct scope *scope, memo_fn *make, const void *question, const char *format,
                      ...) G_GNUC_PRINTF(4, 5);
/* NULL is allowed. */
void memo_unref(struct memo *memo);

typedef struct memo Memo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Memo, memo_unref)
