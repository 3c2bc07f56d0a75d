/* Text that is written to a generated file. It is checked as it arrives, with no lock held, and
 * stored later in one write scope. */
#pragma once

#include "edit/legacy.h"
#include "view/content.h"

struct import;

/* Whether what is appended to the node are further rows. */
bool import_can_append(const struct node *node);

/* Fails at once if the node cannot be replaced at present. `missing` is NULL, or the directory of
 * the node, which the write scope then makes first. */
struct import *import_new(struct view *view, const struct node *node, bool append,
                          const struct node *missing);
void import_free(struct import *import);

typedef struct import Import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

/* A sink_fn. After a failure, the import can only be freed. */
bool import_feed(const char *bytes, size_t size, void *import);

/* Whether the text so far stops in the middle of a line. */
bool import_is_mid_line(const struct import *import);

/* The same, or that it has no header and no row yet. */
bool import_is_unfinished(const struct import *import);

enum progress {
    TEXT_GOES_ON, /* a replacement that would drop cells waits for the rest, with EINPROGRESS */
    TEXT_SO_FAR,
    TEXT_ENDED, /* so a last row needs no line ending */
};

/* Stores the whole rows so far. `base` is NULL, or the version that must still be stored. An append
 * leaves out those that it has stored before. Without any text, nothing changes. */
bool import_commit(struct import *import, enum progress progress, const struct content *base);
