/* What one rank knows of a placement set, as bytes from which the others enter it in their catalogs
 * without reading a header. All must see the same state of the file.
 *
 * A briefing only saves work. What fails here is left for the call that needs it. */
#pragma once

#include "scope/call.h"

enum briefing_flag {
    BRIEFING_WHOLE = 1,     /* counts every chunk first; otherwise only a small set is told of */
    BRIEFING_POSITIONS = 2, /* also says where these lie */
};

/* Adds nothing if the same has been told since the file last changed. */
void briefing_add(struct call *call, const char *type, unsigned flags, struct text *briefing);

/* Enters the chunks that pass the filter. */
void briefing_take(struct call *call, const struct text *briefing, bsb_chunks filter);
