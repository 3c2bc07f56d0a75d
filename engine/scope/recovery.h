/* What a writer does first about the one before it, if that one did not finish. */
#pragma once

#include "disk/journal.h"
#include "scope/hold.h"

/* Rolls back a commit that was cut short, if there is one and its writer is dead. With `insists`,
 * a writer on another host that has made no claim counts as dead once its commit stands still. */
bool recovery_roll_back(const struct hold *hold, struct pager *pager, enum journal_state journal,
                        bool insists);

/* Fences off a writer that may only seem dead, by putting a copy of the last commit in the file's
 * place. Whatever that writer still does goes to a file without a name. So does this pager.
 * The journal stays, as a sign that removed bytes may be left to erase. */
bool recovery_replace(const struct hold *hold, const struct pager *pager);
