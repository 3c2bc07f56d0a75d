/* Which state an object is in, as one number. */
#pragma once

#include "scope/call.h"

/* Of the set, morphology or stored file that `path` is or lies in, or else of that object alone.
 * Damage is a state like any other, so this fails only if the system does. */
bool version_of(struct call *call, const char *path, uint64_t *version);
