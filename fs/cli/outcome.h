/* What a command's write does to one file or folder of the tree: whether it may, and what to say.
 */
#pragma once

#include "cli/command.h"
#include "view/node.h"

struct outcome {
    struct node *node; /* NULL until it is known */
    bool is_told;
    bool may_be_cut_short; /* the input replaces the node, and could have ended early unseen */
    bool has_happened;     /* the write got as far as its commit */
    struct amount_of {
        enum { AMOUNT_ABSENT, AMOUNT_UNREADABLE, AMOUNT_KNOWN } state;
        uint64_t count;
    } before, after;
};

/* Sets the view's policy, for as long as `outcome` lasts. */
void outcome_watch(struct outcome *outcome, struct view *view, const struct command *command);
/* Refuses at once what the write would refuse for `may_be_cut_short`. */
bool outcome_check_early(struct outcome *outcome, struct view *view);
/* Prints it, if the write went well and is to be told. */
void outcome_finish(struct outcome *outcome, struct view *view, bool ok);
