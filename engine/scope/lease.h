/* What the library itself uses of a lease, beyond the public calls. */
#pragma once

#include "scope/handle.h"

/* For one thread that stays inside until lease_is_over, so nothing has to watch it while it is
 * idle. Its scopes are spans below `parent`. End it with bsb_lease_close. */
bsb_lease *lease_new(bsb_engine *engine, const struct span *parent);

/* bsb_lease_enter for reading. */
bsb_handle *lease_enter(bsb_lease *lease);

/* Whether whoever is inside should leave, and enter again. Work that writers have set back can
 * insist on a term of some length. */
bool lease_is_over(bsb_lease *lease, int64_t least_term_ns);
