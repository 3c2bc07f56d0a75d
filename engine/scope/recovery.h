/* What a writer does first about the one before it, if that one did not finish. */
#pragma once

#include "scope/store.h"

/* Rolls back a commit that was cut short, if there is one and its writer is dead. */
bool recovery_roll_back(struct store *store, enum store_mode mode);

/* Fences off a writer that may only seem dead, by putting a copy of the last commit in the file's
 * place. Whatever that writer still does goes to a file without a name. So does this store. */
bool recovery_replace(struct store *store);
