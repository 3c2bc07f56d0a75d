/* What Neuroglancer shows first: its state, as JSON on one line. */
#pragma once

#include "view/view.h"

/* `address` is the URL of neuroglancer/, and ends in a slash. `cell` is TYPE/ID as in cells/, or
 * NULL for the whole network. Fails with ENOENT if there is no such cell. */
bool first_view_print(struct scope *scope, const char *address, const char *cell, GString *out);

/* JavaScript for the end of the client's page, with which a double click on a soma or a synapse
 * shows its cells. The client by itself takes two steps for that. */
extern const char first_view_script[];
