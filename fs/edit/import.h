/* Text that is written to a generated file. It is checked as it arrives, with no lock held, and
 * stored later in one write scope. */
#pragma once

#include "edit/import_options.h"
#include "view/content.h"

/* Whether text can be written to the node in this way. */
bool import_is_possible(const struct node *node, enum import_mode mode);

/* Fails at once if the node cannot be written at present. */
struct import *import_new(struct view *view, const struct node *node,
                          struct import_options options);
void import_free(struct import *import);

typedef struct import Import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

/* A sink_fn. */
bool import_feed(const char *bytes, size_t size, void *import);

/* Fails if the lines so far are enough for a commit to refuse the text. This is for a writer that
 * would not hear of it later: a shell ignores a failed close. */
bool import_vet(struct import *import);

/* Whether the text so far stops in the middle of a line. */
bool import_is_mid_line(const struct import *import);

/* Stores the text so far. If it is `whole`, its last line needs no ending; otherwise such a line is
 * left out. However often a text that grows is committed, the network ends up as after one commit.
 *
 * `base` is NULL, or the version that must still be stored. `stored` is NULL, or gets the new one.
 */
bool import_commit(struct import *import, bool whole, const struct content *base,
                   struct content **stored);

/* Has the text fed again from its start, as it must be after a failure and after a commit in the
 * middle of a line. Rows that were appended are not appended again. */
void import_rewind(struct import *import);

/* Call this before the text goes on after a commit. If `next` makes a row longer that was appended
 * without its line ending, that row is taken out of the network, to come back at the next commit.
 */
bool import_resume(struct import *import, char next);
