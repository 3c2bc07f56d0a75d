/* What Neuroglancer shows first: its state, as JSON on one line. */
#pragma once

#include "neuroglancer/scene.h"

/* `address` is the URL of neuroglancer/, and ends in a slash. A cell or a run that cannot be shown
 * is left out, and `note` gets why. If `note` is NULL, one that is named fails instead. */
bool first_view_print(struct view *view, const char *address, struct first_view wanted,
                      GString *out, GString *note);

/* Another number once the network or any run has changed. */
bool first_view_version(struct view *view, uint64_t *version);

/* JavaScript for the end of the client's page, with which a double click on a soma or a synapse
 * shows its cells. The client by itself takes two steps for that. It also draws the colour bars. */
extern const char first_view_script[];
